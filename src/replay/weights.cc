#include "replay/weights.h"

#include <algorithm>
#include <functional>
#include <set>

#include "io/formats/dtypes.h"
#include "linsparse/files/weights.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

/// The bits of a deqScale word that affect the result.
constexpr std::uint64_t kMultiplierAndShift = (std::uint64_t{1} << 37) - 1;

bool same_scales(const Tensor& dumped, const Tensor& stored) {
  const std::vector<std::uint64_t> a = deq_scale_words(dumped);
  const std::vector<std::uint64_t> b = deq_scale_words(stored);
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](auto x, auto y) { return ((x ^ y) & kMultiplierAndShift) == 0; });
}

bool same_bytes(const Tensor& a, const Tensor& b) { return a.bytes().chars() == b.bytes().chars(); }

}  // namespace

std::vector<int> ranks_of(const Path& dump, const std::vector<Operation>& operations, int tp,
                          std::optional<int> stated) {
  if (stated && (*stated < 0 || *stated >= tp)) {
    fail(Status::invalid_param, "rank: expected 0 to {} for this checkpoint, found {}", tp - 1,
         *stated);
  }
  std::set<std::optional<int>> devices;
  for (const Operation& operation : operations) devices.insert(operation.device());
  if (stated && devices.size() > 1) {
    fail_at({dump}, Status::invalid_param,
            "holds {} devices, so one rank cannot stand for all; give one device's folder",
            devices.size());
  }
  if (stated || tp == 1) {
    std::vector<int> ranks(operations.size(), stated.value_or(0));
    return ranks;
  }

  // Ranks take their devices in order. Devices below tp are taken to count from 0.
  const bool has_all = static_cast<int>(devices.size()) == tp;
  if (devices.count(std::nullopt) != 0 || (!has_all && *devices.rbegin() >= tp)) {
    fail_at({dump}, Status::invalid_param,
            "its folders do not show which of the checkpoint's {} ranks made it; state the rank, "
            "or give the dump of all devices",
            tp);
  }
  std::vector<int> ranks;
  for (const Operation& operation : operations) {
    const std::optional<int> device = operation.device();
    ranks.push_back(has_all ? static_cast<int>(std::distance(devices.begin(), devices.find(device)))
                            : device.value_or(0));
  }
  return ranks;
}

CheckpointWeights::CheckpointWeights(const Checkpoint& checkpoint, const Options& options)
    : checkpoint_(checkpoint) {
  for (const LayerInfo& layer : checkpoint.layers()) {
    if (layer.dtype != Dtype::int8) continue;
    layers_.emplace(fingerprint(checkpoint.dense(layer.name, layer.rank, options)), layer);
  }
  if (layers_.empty()) {
    fail_at({checkpoint.folder()}, Status::invalid_file,
            "has no int8 layers to compare a dump with");
  }
}

CheckpointWeights::Fingerprint CheckpointWeights::fingerprint(const Tensor& dense) {
  return {dense.shape()[0], dense.shape()[1], std::hash<std::string_view>()(dense.bytes().chars())};
}

std::vector<std::string> CheckpointWeights::differing_tensors(const Operands& call,
                                                              const LayerInfo& layer) const {
  const auto stored = [&](const char* tensor, int rank) {
    return checkpoint_.tensor(layer.name + "." + tensor, rank);
  };
  std::vector<std::string> differing;
  if (!same_scales(call.deq_scale, stored("deq_scale", layer.rank))) {
    differing.emplace_back("deq_scale");
  }
  // vLLM's layout stores a row-parallel layer's whole bias on every rank, but only rank 0 adds it.
  const Tensor bias = stored("quant_bias", layer.rank);
  const bool is_left_to_rank_0 =
      layer.rank > 0 && same_bytes(bias, stored("quant_bias", 0)) &&
      call.bias.bytes().chars().find_first_not_of('\0') == std::string_view::npos;
  if (!same_bytes(call.bias, bias) && !is_left_to_rank_0) differing.emplace_back("quant_bias");
  return differing;
}

WeightSource CheckpointWeights::find(const Operands& call, int expected_rank,
                                     const Options& options) const {
  const Shape shape{call.bias.size(), call.x.shape().back()};
  const Tensor dense =
      call.is_dense ? call.weight
                    : decompress_tensor(call.weight, call.index, Dtype::int8, shape, options);
  const auto badness = [&](const WeightSource& source) {
    return std::tuple(!source.rank, source.differing.size(), source.rank != expected_rank);
  };
  WeightSource best{expected_rank, {}, {}, {}};
  const auto [first, last] = layers_.equal_range(fingerprint(dense));
  for (auto entry = first; entry != last; ++entry) {
    const LayerInfo& layer = entry->second;
    const WeightSource source{expected_rank, layer.rank, printable(layer.name),
                              differing_tensors(call, layer)};
    if (badness(source) < badness(best)) best = source;
  }
  return best;
}

}  // namespace linsparse::files
