#include "format/quantization.h"

#include "linsparse/interrupt.h"
#include "support/float_mode.h"
#include "support/names.h"

namespace linsparse {
namespace {

constexpr Names<Runtime, 2> kRuntimes{"runtime", {"vllm", "mindie"}};

constexpr std::uint16_t kInfinityBits = 0x7C00;
/// 2⁻¹⁶. The reciprocal of this scale, and of any smaller one, is infinite in float16.
constexpr std::uint16_t kTooSmallToInvert = 0x0100;

void check_count(const char* argument, std::size_t count, Index k) {
  if (count != 1 && static_cast<Index>(count) != k) {
    fail_at({"", argument}, Status::invalid_tensor_dim, "expected k = {} values or one, found {}",
            k, count);
  }
}

[[noreturn]] void refuse_scale(const std::vector<Half>& scale, std::size_t column,
                               std::string_view expected) {
  const DefaultFloatMode float_mode;
  fail_at({"", "input_scale"}, Status::invalid_scale, "{}expected {}, found {:g}",
          scale.size() == 1 ? "" : text("column {}: ", column), expected,
          static_cast<float>(scale[column]));
}

}  // namespace

std::string_view name(Runtime runtime) { return kRuntimes.of(runtime); }
Runtime parse_runtime(std::string_view name) { return kRuntimes.parse(name); }

void check_quantization(const Quantization& quantization, Index k) {
  const auto& [scale, offset, runtime] = quantization;
  check_count("input_scale", scale.size(), k);
  if (!offset.empty()) check_count("input_offset", offset.size(), k);
  const bool divides = runtime == Runtime::mindie && scale.size() > 1;
  for (std::size_t column = 0; column < scale.size(); ++column) {
    const std::uint16_t bits = to_bits(scale[column]);
    if (bits == 0 || bits >= kInfinityBits) refuse_scale(scale, column, "a positive, finite scale");
    if (bits <= kTooSmallToInvert && !divides) {
      refuse_scale(scale, column, "a scale above 2^-16, whose reciprocal fits float16");
    }
  }
}

void check_quantization(HalfView x, const Quantization& quantization,
                        MatrixView<std::int8_t> output) {
  detail::checked_cols("x", x.rows(), x.cols());
  detail::check_shape("output", output.rows(), output.cols(), x.rows(), x.cols());
  check_quantization(quantization, x.cols());
}

void check_no_nan(HalfView x) {
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index col = 0; col < x.cols(); ++col) {
      if (col % 65536 == 0) check_interrupt();
      if ((to_bits(x(row, col)) & 0x7FFF) > kInfinityBits) {
        fail_at({"", "x"}, Status::invalid_param,
                "row {}, column {}: found NaN, for which no runtime defines an int8 value", row,
                col);
      }
    }
  }
}

}  // namespace linsparse
