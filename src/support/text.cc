#include "support/text.h"

#include <fmt/format.h>

namespace linsparse {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace linsparse
