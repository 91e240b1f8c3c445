// A model's modules, and how tensor parallelism may split each. A family makes it from a config.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/schema/config.h"
#include "checkpoint/schema/names.h"

namespace linsparse::files::checkpoint {

enum class Kind {
  embedding,
  head,
  linear,
  norm,   ///< An RMS norm of the language model, to which smoothing may have given a bias.
  other,  ///< Never quantised.
};

/// In vLLM's and Megatron's words, which speak of the transposed weight.
enum class Parallel {
  replicated,
  column,  ///< Each rank has some of the n outputs: rows of the `[n, k]` weight.
  row,     ///< Each rank has some of the k inputs, and the ranks' products are summed.
};

/// What the split dimension counts. Layouts deal out heads and tokens by rules of their own.
enum class Unit { features, query_heads, kv_heads, tokens };

struct Module {
  std::string name;  ///< In a Hugging Face folder.
  Kind kind = Kind::other;
  Shape shape;  ///< Of its weight.
  Parallel parallel = Parallel::replicated;
  Unit unit = Unit::features;
  bool has_bias = false;
  /// vLLM's name for the one matrix that joins this layer and its neighbours; or empty.
  std::string fused_name = {};
  /// Where the rows are several matrices, such as q, k and v: their heights. Each is split alone.
  std::vector<Index> bands = {};
  std::vector<std::string> feeds = {};  ///< For a norm, the layers that take its output.
  Role role = Role::weight;             ///< `other` for a parameter whose name is the module's.
  Dtype dtype = Dtype::float16;         ///< In which runtimes hold it, unless it is quantised.
  bool may_be_zero = false;             ///< As a norm's weight may, if 1 is added to it.
  bool is_vision = false;

  TensorName weight() const { return {name, role}; }
};

/// MindIE has three sets of names and loaders, and does not have every family.
enum class MindieLoader { none, llama, qwen, qwen_vl };

struct Architecture {
  struct Size {
    std::string key;
    Index value = 0;
  };

  std::string family;  ///< Empty if it is unknown. Only `config` is then set.
  Json config;         ///< With spellings unified, and the family's defaults filled in.
  MindieLoader mindie_loader = MindieLoader::none;
  Index hidden_size = 0;
  Index intermediate_size = 0;
  Index heads = 0;
  Index kv_heads = 0;
  Index head_dim = 0;
  Index vocab_size = 0;
  Index vision_heads = 0;  ///< 0 without a vision tower.
  /// Qwen3 and its successors. Every runtime reads their `head_dim`, and vLLM allows only SiLU.
  bool is_qwen3 = false;
  bool is_tied = false;  ///< Whether the head's weight is the embedding's.
  TensorName embedding;
  std::string draft_head_prefix;  ///< Of tensors that only speculative decoding uses; or empty.
  std::vector<Size> split_sizes;  ///< All that TP must divide, but for heads and the vocabulary.
  std::vector<Module> modules;    ///< Those that are fused are neighbours.

  bool is_known() const { return !family.empty(); }
  bool is_draft_head(const TensorName& name) const;
};

struct Family {
  const char* name;
  const char* class_name;  ///< As in the config's `architectures`, or else
  const char* model_type;  ///< this.
  /// Adds what Transformers takes for each missing key. Spellings are already unified.
  Json (*fill_defaults)(const Json& config);
  Architecture (*build)(const Json& filled_config);
};

/// Throws if the family is known, and a size is missing or wrong.
Architecture build_architecture(const Json& config);

/// Such as "Llama, Qwen2 or Qwen3".
std::string family_names();

}  // namespace linsparse::files::checkpoint
