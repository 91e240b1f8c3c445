// Messages and errors, through fmt.
//
// fmt is compiled in, under a namespace of our own (cmake/Dependencies.cmake), so that it cannot
// clash with a consumer's copy. These wrappers keep its formatting code in one object file.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "linsparse/error.h"

namespace linsparse {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments);

/// Compiled as C++20, as one of CI's builds is, fmt checks a pattern against its arguments.
template <class... Args>
using FormatString = fmt::format_string<const Args&...>;

template <class... Args>
std::string text(FormatString<Args...> pattern, const Args&... arguments) {
  return vtext(pattern, fmt::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void fail(Status status, FormatString<Args...> pattern, const Args&... arguments) {
  throw Error(status, text(pattern, arguments...));
}

/// Such as `fail_at({path, "weight"}, …)`. The place goes in front of the message.
template <class... Args>
[[noreturn]] void fail_at(const Place& place, Status status, FormatString<Args...> pattern,
                          const Args&... arguments) {
  throw Error(status, text(pattern, arguments...), place);
}

/// Such as "a, b or c".
std::string one_of(const std::vector<std::string>& words);

}  // namespace linsparse
