#include "io/system/stream.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <system_error>

#include "io/system/folders.h"
#include "support/scan.h"

namespace linsparse::files {
namespace {

// Such as /proc/123/fd/1 for /dev/stdout, or empty. Links are followed one at a time, because the
// last leads on to the file behind the descriptor.
Path descriptor_entry(Path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links <= kMostLinks && !error; ++links) {
    const Path folder = std::filesystem::canonical(Path(".") / path.parent_path(), error);
    if (folder.filename() == "fd" && (is_within(folder, "/proc") || folder == "/dev/fd")) {
      return folder / path.filename();
    }
    if (!error) path = folder / std::filesystem::read_symlink(path, error);
  }
  return {};
}

bool is_own(const Path& entry) {
  return entry.parent_path() == "/dev/fd" || is_within(entry, real_path("/proc/self"));
}

}  // namespace

std::optional<Descriptor> open_stream(const Path& path) {
  const Path entry = descriptor_entry(path);
  if (!entry.empty() && is_own(entry)) {
    // A duplicate shares the position, and appends if the original does.
    const int number = parse_integer<int>(entry.filename().native()).value_or(-1);
    Descriptor duplicate(fcntl(number, F_DUPFD_CLOEXEC, 0));
    if (duplicate.get() < 0) fail_system(path, "write");
    return duplicate;
  }
  struct stat status {};
  const bool is_pipe = stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
  if (entry.empty() && !is_pipe && !S_ISCHR(status.st_mode)) return std::nullopt;
  // Without O_NONBLOCK, this would wait for ever on a pipe that nobody reads.
  Descriptor opened(open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (opened.get() < 0) fail_system(path, "write", is_pipe && errno == ENXIO ? EPIPE : errno);
  return opened;
}

}  // namespace linsparse::files
