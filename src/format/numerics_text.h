// The switches of `Numerics` by name, for code that lists or prints them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "linsparse/numerics.h"

namespace linsparse::format {

struct NumericsSwitch {
  std::string_view key;  ///< As in the text form, such as "scale_bits".
  std::string_view meaning;
  std::string values;  ///< Such as "32 or 19".
  std::string (*get)(const Numerics& numerics);
  void (*set)(Numerics& numerics, std::string_view value);
};

const std::array<NumericsSwitch, 3>& numerics_switches();

void check_scale_bits(int scale_bits);

}  // namespace linsparse::format
