#include "linsparse/numerics.h"

#include "format/deq_scale.h"
#include "format/numerics_text.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse {
namespace {

constexpr std::uint64_t kExponentMask = 0x7F800000;

[[noreturn]] void refuse(Index column, std::uint64_t word, std::string_view fault) {
  fail_at({"", "deq_scale"}, Status::invalid_scale, "column {}: word {:#018x} {}", column, word,
          fault);
}

}  // namespace

std::uint64_t make_deq_scale(float multiplier, int shift) {
  if (shift < 0 || shift > format::kMaxShift) {
    fail(Status::invalid_param, "shift: expected 0 to {}, found {}", format::kMaxShift, shift);
  }
  const std::uint64_t word = read_word<std::uint32_t>(&multiplier);
  if (shift == 0) return word;
  return word | static_cast<std::uint64_t>(shift - 1) << format::kShiftPosition |
         std::uint64_t{1} << format::kMcbPosition;
}

DeqScaleFields read_deq_scale(std::uint64_t word) {
  return {read_word<float>(&word), format::shift_of(word),
          static_cast<std::uint16_t>(word >> format::kFlagsPosition & 0x7FF),
          static_cast<std::uint16_t>(word >> format::kReservedPosition)};
}

void check_deq_scales(DeqScales deq_scale, const Numerics& numerics) {
  format::check_scale_bits(numerics.scale_bits);
  if (numerics.model == Model::ieee) return;
  for (Index column = 0; column < deq_scale.size(); ++column) {
    const std::uint64_t word = deq_scale[column];
    if (word >> format::kReservedPosition != 0) {
      refuse(column, word,
             "has reserved bits 48-63 set. The usual cause is a negative scale sign-extended from "
             "int32 to int64, and by the documented layout the device would then shift by 16. "
             "Widen through uint32, or use the ieee numerics");
    }
    if ((word & kExponentMask) == kExponentMask) {
      refuse(column, word, "holds an infinite or NaN multiplier; only the ieee numerics take one");
    }
    const Index leader = column - column % format::kMcbGroup;
    if (((word ^ deq_scale[leader]) >> format::kMcbPosition & 1) != 0) {
      refuse(column, word,
             text("differs from column {} in bit 36 (MCB), on which each group of {} columns must "
                  "agree",
                  leader, format::kMcbGroup));
    }
  }
}

}  // namespace linsparse
