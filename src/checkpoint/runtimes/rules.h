// All that sets one layout apart: names, fusions, paddings, files and pitfalls. Each runtime's
// stand in one file of this folder. The defaults are those of one unsharded model.
#pragma once

#include <initializer_list>
#include <optional>

#include "checkpoint/findings.h"
#include "checkpoint/map.h"
#include "checkpoint/plan.h"
#include "linsparse/quantize.h"

namespace linsparse::files::checkpoint {

struct Folder;
struct Whole;

/// How to use a checkpoint as it is. Fields that do not apply are empty.
struct Loading {
  std::string runtime;
  std::string flags;
  std::string advice;
};

/// What speaks against a model at some TP in a runtime.
struct Objection {
  enum class Weight {
    doubt,       ///< The runtime itself writes and loads such files, but may compute wrongly.
    unloadable,  ///< They hold the model, and the runtime cannot load them.
    scrambled,   ///< They do not even hold it.
  };

  std::string message;
  Weight weight = Weight::scrambled;
};

/// A checkpoint that has yet to be given its files.
struct Draft {
  const Model* model = nullptr;  ///< Null if the tensors keep the source's names.
  Config config;
  Description description;  ///< Of the unsharded, dense model.
  std::vector<std::vector<OutputTensor>> ranks = {};
  Metadata metadata = {};
};

struct Traits {
  std::string_view title;  ///< For messages.
  /// A rank's file or folder, with '#' for its number and any other. Empty if it is not sharded.
  std::string_view pattern = {};
  std::string_view smoothed_norm = ".module";  ///< What follows the name of one.
  Runtime runtime = Runtime::vllm;             ///< Whose way of quantising activations applies.
  bool has_rank_folders = false;
  bool has_rank_descriptions = false;  ///< In those folders.
  bool has_source_keys = false;        ///< Its description is that of the unsharded model.
  bool labels_compression = true;      ///< If not, W8A8S also stands for W8A8SC.
  bool has_one_input_scale = true;     ///< If not, there may be one for each column.
  bool is_mapped = true;               ///< Whether we know where each tensor comes from.
  bool ignores_extras = true;          ///< Whether it loads a rank with tensors of no use to it.
  bool holds_half = true;              ///< Whether it has a place for W16A16S.
  bool allocates_dense = false;  ///< Whether a compressed weight takes k · n bytes on a card.
};

class Rules {
 public:
  constexpr explicit Rules(const Traits& layout_traits) : traits(layout_traits) {}

  const Traits traits;
  bool is_sharded() const { return !traits.pattern.empty(); }

  // The map.

  /// Neighbours that get one name are fused. Without `fused`, the name for one that is not.
  virtual std::string name_on_disk(const Model& model, const Module& module, bool fused) const;
  virtual Share share(const Site& site, const Module& module, bool is_mixed) const;
  /// Changes, adds to and objects to the slots that a group has by default.
  virtual void adjust(const Site& site, Group& group) const = 0;
  virtual std::optional<Objection> object_to(const Model& /*model*/, int /*tp*/) const {
    return {};
  }
  /// Whether the runtime runs the model without this tensor of it, whatever its values.
  virtual bool ignores(const Model& /*model*/, const std::string& /*tensor*/) const {
    return false;
  }

  // Reading and checking. Names are those on disk, and the family may be unknown.

  /// The file or folder in which to look for a rank.
  virtual std::string location(int /*rank*/, int /*tp*/) const { return ""; }
  /// What the tensors' shapes say of the TP, or 0.
  virtual int find_tp(const Folder& /*folder*/) const { return 0; }
  /// The description's keys for a tensor.
  virtual std::vector<std::string> keys(const std::string& tensor) const { return {tensor}; }
  /// Whether a rank adds that tensor, which is a bias of either kind.
  virtual bool adds_bias(const std::string& /*tensor*/, int /*rank*/) const { return true; }
  /// The longest that a compressed weight may be, for a dense one of this type and shape.
  virtual Index most_bytes(Dtype dtype, const Shape& dense) const {
    return byte_count(dtype, dense);
  }
  /// What else would keep the runtime from loading the folder, or make it run another model.
  virtual void check(const Folder& /*folder*/, Findings& /*findings*/) const {}
  virtual Loading loading(const std::string& quant_type, int tp) const = 0;

  // Writing.

  virtual Plan lay_out(Draft draft) const = 0;

 protected:
  ~Rules() = default;
};

const Rules& rules_of(Layout layout);
const Rules& unsharded_rules(bool compressed);
const Rules& mindie_rules();
const Rules& vllm_ascend_rules();
const Rules& vllm_mindspore_rules();

/// Applies each `{from, to}` that fits, in order.
using Renames = std::initializer_list<std::pair<std::string_view, std::string_view>>;
std::string renamed(std::string name, Renames renames);

/// Such as "vLLM runs this model at TP 1, 2 or 4".
std::string working_sizes(const Rules& rules, const Model& model);

/// An objection unless `tp` divides `size`.
std::optional<Objection> unless_divided(const Model::Size& size, int tp);
/// An objection unless `tp` divides the key-value heads or is a multiple of them.
std::optional<Objection> unless_even_kv_heads(const Model& model, int tp);

/// What is wrong with a compressed weight of `size` bytes, past `Rules::most_bytes`.
std::string outgrown(Index size, Index most);

/// Where `Loading::advice` sends a checkpoint that is not yet in a runtime's layout.
std::string how_to_convert(const std::string& quant_type);

}  // namespace linsparse::files::checkpoint
