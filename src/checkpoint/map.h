// The map from a rank's tensors to pieces of the unsharded model. A family's modules and a
// runtime's rules yield it; writing, unsharding, verifying and running read it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/assembly.h"
#include "checkpoint/description.h"
#include "checkpoint/families/family.h"

namespace linsparse::files::checkpoint {

class Rules;

/// Put after a smoothed norm's name, for the tensors that it had before smoothing.
inline constexpr const char* kOriginal = ".(original)";

/// Part of a tensor of the unsharded model.
struct Piece {
  std::string tensor;
  Dtype dtype = Dtype::float16;  ///< Of that tensor,
  Shape shape;                   ///< and its whole shape.
  Window source;
  Index row = 0;  ///< Where it lies in the slot. Pieces that lie on each other must be equal.
};

enum class Need {
  required,
  optional,  ///< The runtime does without it.
  never,     ///< It is not written, and is read if it is there.
};

/// What is written for a piece that the model lacks.
enum class Filler { none, zeros, one };

/// A tensor that a rank may have. What no piece covers is zero.
struct Slot {
  const Module* module = nullptr;  ///< The first, if several are fused.
  std::string name;
  Dtype dtype = Dtype::float16;
  Shape shape;
  std::vector<Piece> pieces = {};
  Need need = Need::required;
  Filler filler = Filler::none;
  bool compressed = false;
  std::string objection = {};  ///< Why the runtime cannot load a rank that has it, if so.
};

/// What the config does not say. Names are the modules'.
struct Recipe {
  std::set<std::string> sparse;    ///< Layers that are int8 or, if `is_half`, W16A16S.
  std::set<std::string> smoothed;  ///< Norms that come with their original.
  bool is_half = false;
  bool is_on_disk = false;  ///< Whether it tells of files as they are, or of some to be written.
  const Description* description = nullptr;

  bool is_int8(const std::string& layer) const { return !is_half && sparse.count(layer) != 0; }
};

/// One rank of one model.
struct Site {
  const Model& model;
  const Config& config;
  const Recipe& recipe;
  int rank = 0;
  int tp = 1;
};

/// What a rank takes of a dimension: `count` entries from `first`, then zeros up to `width`.
struct Share {
  Axis axis = Axis::rows;
  Index first = 0;
  Index count = 0;
  Index width = 0;
};

/// Share `number` of a dimension of `size` that is dealt out `width` at a time.
Share nth_share(Axis axis, Index size, Index width, Index number);

/// The length of the dimension that is shared out, within one section.
Index shared_size(const Module& module);

/// The slots of one module, or of several that are fused.
struct Group {
  const Module& module;  ///< The first.
  std::string name;      ///< On disk.
  bool is_int8 = false;
  bool is_mixed = false;  ///< Left unfused, because only some of its fellows are int8.
  std::map<std::string, Slot> slots = {};  ///< By their ends, such as ".bias".

  /// For a smoothed norm: puts these words after the name, for it and for its original.
  void keep_both_norms(const std::string& smoothed, const std::string& original);
};

/// Throws if the runtime fuses layers of which only some are int8.
std::vector<Slot> map_rank(const Rules& rules, const Site& site);

}  // namespace linsparse::files::checkpoint
