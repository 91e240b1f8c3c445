// What `quant_bias` says of a layer's other tensors. The quantiser sets it to
// round(bias / deq_scale − input_offset · Σ W), summed along each row.
#pragma once

#include "checkpoint/model/unsharded.h"

namespace linsparse::files::checkpoint {

/// Fewer rows prove nothing, since they might be as they are by chance.
inline constexpr Index kEnoughRows = 8;

/// Recomputes `quant_bias` for a few rows, to catch one that was computed with another offset or
/// without the bias, and zeros that have overwritten its end or the weight's `zero_rows`. One that
/// fits no formula proves nothing. Does nothing unless the layer is int8.
void check_quant_bias(const Unsharded& model, const std::string& layer, const Rect& zero_rows,
                      Findings& findings, const Options& options);

/// Why the model is the same without this tensor of it, or "" if that cannot be shown.
std::string why_redundant(const Unsharded& model, const TensorName& name, const Options& options);

}  // namespace linsparse::files::checkpoint
