// Writing a plan's weights, on several threads and in bounded memory.
#pragma once

#include "checkpoint/convert/plan.h"
#include "checkpoint/verify/meter.h"

namespace linsparse::files::checkpoint {

/// Takes each weight once it is compressed, and its size: one at a time, on any thread.
using OnCompressed =
    std::function<void(const std::string& file, const OutputTensor& tensor, Index size)>;

/// Throws for a block that does not decode, and for a float that is not finite.
void write_weights(const Plan& plan, OutputDirectory& output, Permissions max_mode,
                   const Options& options, Meter& meter, const OnCompressed& on_compressed);

}  // namespace linsparse::files::checkpoint
