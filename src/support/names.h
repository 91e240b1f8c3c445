// The spellings of an enum's values, listed once for both directions.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "support/text.h"

namespace linsparse {

/// For an enum whose values count up from zero.
template <class Enum, std::size_t Count>
struct Names {
  std::string_view argument;
  std::array<std::string_view, Count> spellings;

  std::string_view of(Enum value) const { return spellings.at(static_cast<std::size_t>(value)); }

  Enum parse(std::string_view name) const {
    for (std::size_t i = 0; i < Count; ++i) {
      if (spellings[i] == name) return static_cast<Enum>(i);
    }
    fail(Status::invalid_param, "{}: expected {}, found \"{}\"", argument,
         one_of({spellings.begin(), spellings.end()}), name);
  }
};

}  // namespace linsparse
