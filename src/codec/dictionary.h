// Choosing a block's dictionary as the vendor's compressor does.
#pragma once

#include <array>
#include <cstdint>

#include "format/codes.h"

namespace linsparse::codec {

using Histogram = std::array<std::uint32_t, 256>;

/// The most frequent values, in the order that GNU libstdc++'s `std::sort` leaves them.
format::Dictionary most_frequent(const Histogram& histogram);

}  // namespace linsparse::codec
