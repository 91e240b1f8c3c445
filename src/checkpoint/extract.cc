#include "checkpoint/extract.h"

#include <algorithm>
#include <cstring>

#include "checkpoint/checks.h"
#include "checkpoint/strings.h"
#include "linsparse/compress.h"
#include "linsparse/decompress.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

const Rank& find_rank(const Checkpoint& checkpoint, std::optional<Index> number) {
  if (!number && checkpoint.tp > 1) {
    fail(Status::invalid_param,
         "rank: expected 0 to {}, as each holds a share of a layer, found none", checkpoint.tp - 1);
  }
  for (const Rank& rank : checkpoint.ranks) {
    if (rank.number == number.value_or(0)) return rank;
  }
  fail(Status::invalid_param, "rank: this checkpoint for {} has no rank {}", checkpoint.tp,
       number.value_or(0));
}

const StoredTensor& find_weight(const Checkpoint& checkpoint, const Rank& rank,
                                const std::string& layer) {
  if (std::count(rank.layers.begin(), rank.layers.end(), layer) == 0) {
    fail(Status::invalid_param, "name: expected a quantised layer{}, found \"{}\"",
         rank.layers.empty() ? ", of which there is none" : " such as " + excerpt(rank.layers[0]),
         excerpt(layer));
  }
  const StoredTensor& weight = rank.weight(layer);
  if (weight.has_shape()) return weight;
  Faults causes;
  for (const Fault& fault : checkpoint.faults.list()) {
    if (fault.file == weight.file && layer_of(fault.tensor) == layer) causes.add(fault);
  }
  causes.throw_if_any();
  throw weight.error({Status::invalid_file, "its shape is unknown"});
}

void read_dense(const StoredTensor& weight, MatrixView<std::int8_t> dense, const Options& options) {
  try {
    if (weight.is_compressed()) {
      decompress(weight.compressed(), dense, options);
    } else {
      std::memcpy(dense.data(), weight.bytes.data(), weight.bytes.size());
    }
  } catch (const Error& error) {
    throw weight.error(error);
  }
  weight.bytes.drop_pages();
}

Layer prepare_layer(const Checkpoint& checkpoint, const Rank& rank, const std::string& layer,
                    const Options& options) {
  const StoredTensor& weight = find_weight(checkpoint, rank, layer);
  Faults faults;
  check_layer(rank, weight, faults);
  faults.throw_if_any();
  const StoredTensor* bias = rank.find(layer + ".quant_bias");
  const StoredTensor* deq_scale = rank.find(layer + ".deq_scale");
  try {
    if (weight.dtype != Dtype::int8 || bias == nullptr || deq_scale == nullptr) {
      fail(Status::invalid_tensor_ini_match,
           "the operator needs an int8 weight with a quant_bias and a deq_scale");
    }
    const bool is_zeroed = checkpoint.layout == Layout::vllm_ascend && rank.number > 0 &&
                           ends_with_any(layer, {".o_proj", ".down_proj"});
    const Tensor bias_values = bias->values();
    const std::vector<std::uint64_t> words = deq_scale_words(deq_scale->values());
    Compressed packed;
    if (!weight.is_compressed()) {
      packed = compress(weight.values().matrix<std::int8_t>("weight"), Mode::low, options);
    }
    Layer prepared(weight.is_compressed() ? weight.compressed() : packed,
                   is_zeroed ? Bias() : bias_values.values<std::int32_t>("quant_bias"), words,
                   options);
    weight.bytes.drop_pages();
    return prepared;
  } catch (const Error& error) {
    throw weight.error(error);
  }
}

}  // namespace linsparse::files::checkpoint
