#include "linsparse/options.h"

namespace linsparse {

std::string_view version() { return LINSPARSE_VERSION; }

}  // namespace linsparse
