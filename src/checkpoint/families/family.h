// A family of models, as a table of its modules and how each may be split (docs/families.md).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "linsparse/shape.h"

namespace linsparse::files::checkpoint {

enum class Kind {
  embedding,
  head,
  linear,
  norm,   ///< An RMS norm of the text model, to which smoothing may have given a bias.
  other,  ///< Never quantised, and never split.
};

/// The dimension of a weight that ranks share out.
enum class Axis { rows, cols };

/// What that dimension counts, which decides how a runtime shares it out.
enum class Unit { none, features, query_heads, kv_heads, vocabulary };

/// The tensors whose names differ only after the last dot.
struct Module {
  std::string name;  ///< In a Hugging Face folder.
  Kind kind = Kind::other;
  Shape shape;  ///< Of its weight.
  Axis axis = Axis::rows;
  Unit unit = Unit::none;
  bool has_bias = false;
  int sections = 1;  ///< Equal runs of rows, each of which is shared out on its own.
  bool is_vision = false;
  std::vector<std::string> feeds = {};  ///< For a norm, the layers that take its output.
};

/// Runtimes have a few sets of names and loaders, each of which serves several families.
enum class Dialect { llama, qwen, vision_language };

/// One config's model. Modules that a runtime may fuse are neighbours.
struct Model {
  struct Size {
    std::string key;
    Index value = 0;
  };

  std::string family;
  Dialect dialect = Dialect::llama;
  Index hidden_size = 0;
  Index intermediate_size = 0;
  Index heads = 0;
  Index kv_heads = 0;
  Index head_dim = 0;
  Index vocab_size = 0;
  Index vision_heads = 0;
  bool has_own_head_dim = false;  ///< Whether every runtime reads `head_dim` for this family.
  bool tied = false;              ///< Whether the head's weight is the embedding's.
  std::string embedding;          ///< That module's name.
  std::vector<Size> features;     ///< The sizes that are shared out, but for the text's heads.
  std::vector<Module> modules;
};

inline constexpr const char* kHead = "lm_head";
inline constexpr const char* kHeadWeight = "lm_head.weight";

struct Family {
  const char* name;
  const char* architecture;  ///< As in config.json, or else
  const char* model_type;    ///< this.
  Model (*build)(const Config& config);
};

/// None for an unknown family. Throws if the config lacks a size, or gives a wrong one.
std::optional<Model> build_model(const Config& config);

/// Such as "Llama, Qwen2 or Qwen3".
std::string family_names();

}  // namespace linsparse::files::checkpoint
