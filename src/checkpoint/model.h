// The tensors that vLLM expects of Llama, Qwen2 and Qwen3, and how it fuses and splits them.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "checkpoint/assembly.h"
#include "checkpoint/config.h"

namespace linsparse::files::checkpoint {

/// A tensor of the unsharded model, as a run of rows or columns that ranks share out.
struct Part {
  std::string name;
  Index size = 0;         ///< Before padding.
  Index padded = 0;       ///< What is shared out.
  Index most_shards = 0;  ///< With more ranks than this, neighbours hold the same share.

  Index shards(int tp) const { return std::min<Index>(tp, most_shards); }
  Index share_size(int tp) const { return padded / shards(tp); }
  Index share_first(int rank, int tp) const { return rank / (tp / shards(tp)) * share_size(tp); }
};

/// What stands in for a part that the source lacks.
enum class Absent { refuse, zeros, one };

/// A tensor that each rank has: its share of each part, one after another.
struct Slot {
  std::string name;
  Dtype dtype = Dtype::float16;
  Shape shape;  ///< Along `axis`, see `shape_with`.
  Axis axis = Axis::rows;
  std::vector<Part> parts;
  /// Other tensors of the unsharded model that the only part stands for, and so must equal.
  std::vector<std::string> aliases = {};
  Absent absent = Absent::refuse;

  Shape shape_with(Index size_along_axis) const;
  Shape shape_at(int tp) const;
  bool is_quantised_weight() const { return dtype == Dtype::int8 && shape.size() == 2; }
};

/// What the config does not say.
struct Recipe {
  bool norm_bias = false;
  /// Takes a layer's name as fused.
  std::function<bool(const std::string&)> is_quantised;
};

bool is_known_architecture(const Config& config);

/// Throws unless the config gives every size, and `tp` divides all that ranks share out.
void check_shardable(const Config& config, int tp);

/// For a known architecture whose config gives every size.
std::vector<Slot> model_slots(const Config& config, const Recipe& recipe);

/// The TP at which `qkv_proj` has this many rows, or 0.
int tp_for_qkv_rows(const Config& config, Index rows);

/// For a tensor of `qkv_proj` or `gate_up_proj`, those of the layers in it; else the name itself.
std::vector<std::string> unfused_names(const std::string& tensor);
/// The reverse.
std::string fused_name(const std::string& tensor);

}  // namespace linsparse::files::checkpoint
