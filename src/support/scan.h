// Small steps for parsing the text in headers and arguments.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

#include "linsparse/view.h"

namespace linsparse {

inline bool starts_with(std::string_view whole, std::string_view prefix) {
  return whole.substr(0, prefix.size()) == prefix;
}

inline bool ends_with(std::string_view whole, std::string_view suffix) {
  return whole.size() >= suffix.size() && whole.substr(whole.size() - suffix.size()) == suffix;
}

/// Removes from `rest` everything up to the first of `separators`, and that one. Returns the
/// former.
inline std::string_view take_until(std::string_view& rest, std::string_view separators) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(separators));
  rest.remove_prefix(taken.size() == rest.size() ? taken.size() : taken.size() + 1);
  return taken;
}

/// None unless all of `digits` is a decimal number that fits.
template <class Integer = Index>
std::optional<Integer> parse_integer(std::string_view digits) {
  Integer value = 0;
  const char* const start = digits.data();
  const char* const end = start + digits.size();
  const auto [stop, error] = std::from_chars(start, end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace linsparse
