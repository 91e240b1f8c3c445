// Choosing kernels at run time.
#pragma once

#include <string_view>

#include "kernels/kernels.h"
#include "linsparse/options.h"

namespace linsparse::kernels {

struct KernelSet {
  std::string_view name;
  const Decoder* decoder;  ///< Null if the scalar decoder does it all.
  const Encoder* encoder;
  const Multiplier* multiplier;
  const Dequantizer* dequantizer;
  const Quantizer* quantizer;
  const HalfMultiplier* half_multiplier;
  const GroupMultiplier* group_multiplier = nullptr;  ///< Null if the CPU cannot gather bytes.
};

/// The sets that this CPU can run, best first.
Span<const KernelSet> available_sets();

/// The set that the options or the environment name, or else the best. Throws if it is unavailable.
const KernelSet& select(const Options& options);

}  // namespace linsparse::kernels
