#include "support/text.h"

#include <fmt/format.h>

namespace linsparse {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string one_of(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) {
    list += (list.empty() ? "" : &word == &words.back() ? " or " : ", ") + word;
  }
  return list;
}

}  // namespace linsparse
