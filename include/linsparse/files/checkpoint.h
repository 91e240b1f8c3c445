// A model's folder, in any layout: reading, verifying and converting it (docs/checkpoints.md).
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "linsparse/cases.h"
#include "linsparse/files/checkpoint_reports.h"
#include "linsparse/files/progress.h"
#include "linsparse/layer.h"

namespace linsparse::files {

namespace checkpoint {
struct Folder;
struct Unsharded;
}  // namespace checkpoint

class UnshardedModel;

/// Opening reads only headers. The files stay mapped, and must not change while a copy of this
/// object lives. It never changes, so any number of threads may use it at once.
///
/// Names are those on disk. A `rank` may be left out only if there is just one.
class Checkpoint {
 public:
  /// Throws if there is no checkpoint, a file cannot be read, or a rank has two tensors of one
  /// name. Any other fault spoils only the layer that it is in.
  explicit Checkpoint(const Path& folder);
  /// Throws only if there is no checkpoint, so that `inspect` and `verify` can list every fault.
  static Checkpoint open_damaged(const Path& folder);
  /// Throws what the constructor would have.
  void check_readable() const;

  const Path& folder() const;
  /// Such as "W8A8SC": what the tensors are, even where the description disagrees.
  std::string quant_type() const;
  Layout layout() const;
  /// The tensor-parallel size: the number of ranks.
  int tp() const;
  /// config.json, as JSON text; "{}" if there is none.
  std::string config() const;

  std::vector<std::string> tensor_names(std::optional<int> rank = {}) const;
  /// Where it lies in its mapped file, so a compressed weight is its bytes.
  Tensor tensor(const std::string& name, std::optional<int> rank = {}) const;

  /// The quantised layers of one rank or, by default, of all.
  std::vector<LayerInfo> layers(std::optional<int> rank = {}) const;
  /// A layer's `[n, k]` weight, with memory of its own: int8, or float16 for W16A16S(C).
  Tensor dense(const std::string& layer, std::optional<int> rank = {},
               const Options& options = {}) const;
  /// The layer as its rank runs it, on int8 or float16 x. A row-parallel layer, such as
  /// `o_proj`, adds its bias on rank 0 alone.
  Layer layer(const std::string& layer, std::optional<int> rank = {},
              const Options& options = {}) const;
  /// The same layer with m rows of random x, for testing another backend on real weights.
  Case make_case(const std::string& layer, std::optional<int> rank = {}, Index m = 16,
                 std::uint64_t seed = kDefaultSeed) const;

  /// Throws for an unknown family, if tensors are missing or misshapen, if replicas differ, or if
  /// the layout's runtime would compute another model.
  UnshardedModel unsharded() const;

  Inspection inspect() const;
  /// Throws for a type of another operator, such as W8A8_DYNAMIC.
  Verification verify(const Options& options = {}, const Progress& progress = {}) const;
  /// Also checks `other`, in whatever layout and TP, and finds each tensor, setting or tokenizer
  /// file through which the two would give different answers.
  Verification verify_against(const Checkpoint& other, const Options& options = {},
                              const Progress& progress = {}) const;

  /// Each refuses a damaged source. `target` must be new or an empty folder, and appears whole or
  /// not at all. The default layout is modelslim or, given a `tp`, that of a sharded source. The
  /// default `tp` is 1.
  Conversion compress(const Path& target, std::optional<Layout> layout = {},
                      std::optional<int> tp = {}, const Options& options = {},
                      const Progress& progress = {}) const;
  /// Keeps the layout, the ranks and every name, unless `layout` is huggingface. That gives one
  /// unsharded model, as vllm-ascend loads it.
  Conversion decompress(const Path& target, std::optional<Layout> layout = {},
                        const Options& options = {}, const Progress& progress = {}) const;

 private:
  explicit Checkpoint(std::shared_ptr<const checkpoint::Folder> folder);

  std::shared_ptr<const checkpoint::Folder> folder_;
};

/// The model under its Hugging Face names, whatever the layout: nothing is fused, padded or
/// repeated, each norm is the one that the layers were calibrated for, and a tied head is left to
/// the embedding. Tensors are read when they are asked for.
class UnshardedModel {
 public:
  struct Columns {
    Index first = 0;
    Index count = 0;
  };

  std::vector<std::string> names() const;
  /// Dense, with memory of its own. A `deq_scale` is int64, and floats are float16, except
  /// Qwen3.5's float32 `A_log`.
  Tensor tensor(const std::string& name, const Options& options = {}) const;

  /// Whether the layer is int8, with scales.
  bool is_quantized(const std::string& layer) const;
  /// In rank order, the weight's columns that each rank of a row-parallel layer multiplies. Any
  /// other layer has one entry.
  std::vector<Columns> column_shares(const std::string& layer) const;
  /// Takes float16 x for entry `share` of those. Only the first adds the bias. The default runtime
  /// is mindie for that layout, and vllm for the others.
  Layer layer(const std::string& layer, Index share = 0, std::optional<Runtime> runtime = {},
              const Options& options = {}) const;

 private:
  friend class Checkpoint;
  explicit UnshardedModel(std::shared_ptr<const checkpoint::Folder> folder);

  std::shared_ptr<const checkpoint::Folder> folder_;
  std::shared_ptr<const checkpoint::Unsharded> model_;
};

}  // namespace linsparse::files
