// Showing names that come from files.
#pragma once

#include <string>
#include <string_view>

namespace linsparse {

/// `untrusted` with control characters (line breaks too), direction overrides and invalid UTF-8
/// written as `\xNN` or `\uNNNN`. Other text, in any script, is kept. Applying it twice changes
/// nothing more.
std::string printable(std::string_view untrusted);

/// The same, cut short with "..." if it is longer than any real name.
std::string excerpt(std::string_view untrusted);

}  // namespace linsparse
