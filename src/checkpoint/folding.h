// What `quant_bias` says of a layer's other tensors. The quantiser sets it to
// round(bias / deq_scale − input_offset · Σ W), summed along each row.
#pragma once

#include "checkpoint/whole.h"

namespace linsparse::files::checkpoint {

/// Fewer rows prove nothing, since they might be as they are by chance.
inline constexpr Index kEnoughRows = 8;

/// For any layer. Throws if a few rows prove that `quant_bias` was made for another offset or
/// without the bias, or that zeros have overwritten its end or the weight's rows in `zeros`. One
/// that fits no formula proves nothing.
void check_folding(const Whole& whole, const std::string& layer, const Window& zeros,
                   Findings& findings, const Options& options);

/// Why the model is the same without this tensor of it, or "" if that cannot be shown.
std::string why_redundant(const Whole& whole, const std::string& name, const Options& options);

}  // namespace linsparse::files::checkpoint
