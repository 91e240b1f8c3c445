// Taking one layer out of a checkpoint. Faults elsewhere in it do not matter here.
#pragma once

#include <optional>
#include <string>

#include "checkpoint/checkpoint.h"
#include "linsparse/layer.h"

namespace linsparse::files::checkpoint {

/// Throws unless that rank is there. Only a checkpoint for one rank may go without a number.
const Rank& find_rank(const Checkpoint& checkpoint, std::optional<Index> number);

/// A layer's weight. Throws unless the layer is in `rank.layers` and its shape is known.
const StoredTensor& find_weight(const Checkpoint& checkpoint, const Rank& rank,
                                const std::string& layer);

/// Fills `dense`, which has a row of bytes for each of the weight's rows.
void read_dense(const StoredTensor& weight, MatrixView<std::int8_t> dense, const Options& options);

/// The layer as its runtime runs it: vllm-ascend adds the bias of `o_proj` and `down_proj` on rank
/// 0 alone.
Layer prepare_layer(const Checkpoint& checkpoint, const Rank& rank, const std::string& layer,
                    const Options& options);

}  // namespace linsparse::files::checkpoint
