// Writing the vendor's compressed format (docs/format.md).
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "linsparse/options.h"
#include "linsparse/view.h"

namespace linsparse {

enum class Mode {
  low,   ///< Low-sparse, as in W8A8SC checkpoints.
  high,  ///< High-sparse, as in W16A16SC checkpoints; better only for long runs of one value.
};

std::string_view name(Mode mode);
Mode parse_mode(std::string_view name);

/// A compressed weight that owns its bytes.
struct Compressed {
  std::vector<std::int8_t> weight;
  std::vector<std::int8_t> index;
  Index n = 0;
  Index k = 0;

  operator CompressedView() const LINSPARSE_LIFETIMEBOUND { return {weight, index, n, k}; }
};

/// Compresses a dense `[n, k]` weight. Each block has the bytes that the vendor's compressor
/// writes for it. For a float16 weight, pass its bytes as `[n, 2k]` with `Mode::high`.
Compressed compress(Int8View dense, Mode mode = Mode::low, const Options& options = {});

}  // namespace linsparse
