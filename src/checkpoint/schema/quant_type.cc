#include "checkpoint/schema/quant_type.h"

#include <algorithm>
#include <array>

namespace linsparse::files::checkpoint {
namespace {

/// In the order of `QuantType`, whose last value stands for every label that is not here.
constexpr std::array<std::string_view, 7> kLabels{"",       "FLOAT",   "W8A8",    "W8A8S",
                                                  "W8A8SC", "W16A16S", "W16A16SC"};

}  // namespace

QuantType parse_quant_type(std::string_view label) {
  // vllm-mindspore's labels may be in either case.
  const auto matches = [lower = lower_case(std::string(label))](std::string_view known) {
    return lower_case(std::string(known)) == lower;
  };
  return static_cast<QuantType>(std::find_if(kLabels.begin(), kLabels.end(), matches) -
                                kLabels.begin());
}

std::string label_of(QuantType type) {
  return std::string(type == QuantType::foreign ? "" : kLabels[static_cast<std::size_t>(type)]);
}

std::string lower_label_of(QuantType type) { return lower_case(label_of(type)); }

std::string lower_case(std::string word) {
  for (char& letter : word) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return word;
}

}  // namespace linsparse::files::checkpoint
