// The map between a rank's tensors and the unsharded model. This is rank 1 of 2 in vLLM's layout:
//
//   the unsharded model                   the slot qkv_proj.weight
//   q_proj.weight, rows 128 to 255   ->   rows   0 to 127
//   k_proj.weight, rows  64 to 127   ->   rows 128 to 191
//   v_proj.weight, rows  64 to 127   ->   rows 192 to 255
//
// model/unsharded.cc reads it from right to left, and convert/shard.cc from left to right.
#pragma once

#include <functional>
#include <set>

#include "checkpoint/schema/architecture.h"
#include "checkpoint/schema/quant_type.h"
#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files::checkpoint {

/// A rectangle in a tensor, which is seen as a matrix: its first dimension by all the others.
struct Rect {
  Index row = 0;
  Index col = 0;
  Index rows = 0;
  Index cols = 0;

  Index area() const { return rows * cols; }
};

/// All of a tensor. One whose values are smaller than a byte counts as a column of bytes.
Rect bounds(Dtype dtype, const Shape& shape);

/// A rank's part of one tensor of the unsharded model.
struct Shard {
  TensorName tensor;
  Dtype tensor_dtype = Dtype::float16;
  Shape tensor_shape;
  Rect rect;           ///< Where it lies in that tensor.
  Index slot_row = 0;  ///< Where it lies in the slot. Shards that lie on each other must be equal.
};

/// What a runtime's loader does about a slot.
enum class Need {
  required,
  optional,
  ignored,    ///< It never reads the tensor, so we do not write it.
  forbidden,  ///< It fails if the tensor is there.
};

/// What is written if the model has no such tensor.
enum class Filler { none, zeros, one };

/// A tensor that a rank may have. What no shard covers is padding, which is zero.
struct Slot {
  const Module* module = nullptr;  ///< The first, if several are fused. Null in the identity map.
  TensorName name;                 ///< On disk.
  Dtype dtype = Dtype::float16;
  Shape shape;
  std::vector<Shard> shards = {};
  Need need = Need::required;
  Filler filler = Filler::none;
  bool compress_on_write = false;
};

/// Gives a rank's slots.
using RankMap = std::function<std::vector<Slot>(int rank)>;

/// What the slots depend on, and the config does not say. Sets hold the names of modules.
struct Contents {
  QuantType type = QuantType::floating;  ///< In its dense form.
  std::set<std::string> quantised;       ///< The layers whose weight has that type.
  std::set<std::string> smoothed_norms;  ///< Those that are stored both smoothed and unsmoothed.
  std::set<std::string> whole_tables;    ///< The embedding or the head, if it is not to be split.
  bool norms_have_bias = false;          ///< For vLLM, in which all have one or none has.

  bool is_int8(const std::string& layer) const {
    return type != QuantType::w16a16s && quantised.count(layer) != 0;
  }
};

/// One way to store a model: a layout, sharded or not, at one TP.
struct Sharding {
  Layout layout;
  const Architecture& architecture;
  Contents contents;
  int tp = 1;

  /// Only if `why_unsplittable` is empty.
  std::vector<Slot> slots(int rank) const;
  /// Whether the layer is to be fused with others, of which only some are int8.
  bool is_in_mixed_group(const Module& layer) const;
};

/// The key without which MindIE's Qwen ignores the bias in this slot, if there is such a key: for a
/// norm its source name, and in W16A16SC the bias's `outdim`.
std::optional<TensorName> mindie_key_for_bias(const Sharding& sharding, const Slot& slot);

}  // namespace linsparse::files::checkpoint
