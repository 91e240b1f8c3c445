#include "aclnnop/aclnn_trans_quant_param.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>

#include "api/atb_checks.h"
#include "cann/device/failure.h"
#include "format/deq_scale.h"
#include "linsparse/numerics.h"
#include "linsparse/shape.h"
#include "support/arithmetic.h"

using namespace linsparse;
using namespace linsparse::cann;

namespace {

constexpr std::uint64_t kSignedOutputFlag = std::uint64_t{1} << 46;
constexpr std::uint64_t kOffsetMask = 0x1FF;

Span<const float> checked_array(std::string_view name, const float* values, std::uint64_t count) {
  if ((values == nullptr) != (count == 0) || count > std::uint64_t{kMaxElements}) {
    mistake(text("{} is {}, and its size is {}", name, values ? "not null" : "null", count));
  }
  return {values, static_cast<Index>(count)};
}

std::uint64_t offset_field(float offset) {
  const long rounded = std::lround(std::clamp(offset, -256.0F, 255.0F));
  return (static_cast<std::uint64_t>(rounded) & kOffsetMask) << format::kFlagsPosition;
}

}  // namespace

aclnnStatus aclnnTransQuantParam(const float* scale_array, uint64_t scale_count,
                                 const float* offset_array, uint64_t offset_count, uint64_t** words,
                                 uint64_t* word_count) {
  return guarded(Interface::aclnn, __func__, [&] {
    require_pointer(scale_array, "scaleArray", kAclnnInvalidArgument);
    const Span<const float> scales = checked_array("scaleArray", scale_array, scale_count);
    const Span<const float> offsets = checked_array("offsetArray", offset_array, offset_count);
    require_pointer(words, "quantParam", kAclnnNullArgument);
    require_pointer(word_count, "quantParamSize", kAclnnNullArgument);
    if (scales.size() > 1 && offsets.size() > 1 && scales.size() != offsets.size()) {
      mistake(text("there are {} scales and {} offsets. Pass as many of each, or one of either",
                   scales.size(), offsets.size()));
    }
    if (std::any_of(offsets.begin(), offsets.end(),
                    [](float value) { return std::isnan(value); })) {
      mistake("offsetArray holds a NaN");
    }

    const Index count = std::max(scales.size(), offsets.size());
    const Index padded = count == 1 ? 1 : round_up(count, kScaleCountUnit);
    auto* const result = static_cast<std::uint64_t*>(std::calloc(padded, sizeof(std::uint64_t)));
    if (result == nullptr) throw std::bad_alloc();
    for (Index i = 0; i < count; ++i) {
      result[i] = make_deq_scale(scales[i % scales.size()]) | kSignedOutputFlag;
      if (!offsets.empty()) result[i] |= offset_field(offsets[i % offsets.size()]);
    }
    *words = result;
    *word_count = padded;
  });
}
