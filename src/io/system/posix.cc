#include "io/system/posix.h"

#include <unistd.h>

#include <system_error>

#include "support/text.h"

namespace linsparse::files {

void fail_system(const Path& file, std::string_view action, int error) {
  const bool exhausted =
      error == ENOSPC || error == EDQUOT || error == ENOMEM || error == EMFILE || error == ENFILE;
  fail_at({file}, exhausted ? Status::out_of_resources : Status::invalid_file, "cannot {}: {}",
          action, std::generic_category().message(error));
}

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

}  // namespace linsparse::files
