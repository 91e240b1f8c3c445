// AscendCL's float16, which has no infinity and no NaN.
#include <algorithm>

#include "acl/acl.h"
#include "linsparse/matrix.h"
#include "support/float_mode.h"

using namespace linsparse;

namespace {

constexpr int kSign = 0x8000;
constexpr int kLargestFinite = 0x7BFF;
constexpr int kExponentUnit = 0x0400;

}  // namespace

aclFloat16 aclFloatToFloat16(float value) {
  const DefaultFloatMode float_mode;
  const volatile float under_that_mode = value;
  const int bits = to_bits(Half(under_that_mode));
  return (bits & kSign) | std::min(bits & ~kSign, kLargestFinite);
}

float aclFloat16ToFloat(aclFloat16 value) {
  if ((value & ~kSign) <= kLargestFinite) return static_cast<float>(from_bits(value));
  return 2 * static_cast<float>(from_bits(value - kExponentUnit));
}
