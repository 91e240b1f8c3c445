#include "io/system/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <utility>

#include "io/system/temporary.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

// Up to here, reading a file costs less than mapping and unmapping it.
constexpr Index kLargestCopied = Index{64} << 10;

std::mutex inputs_mutex;
std::set<std::pair<dev_t, ino_t>> inputs;

void check_regular(const struct stat& status, const Path& name) {
  if (S_ISREG(status.st_mode)) return;
  fail_at({name}, Status::invalid_file, "expected a regular file, found {}",
          S_ISDIR(status.st_mode)    ? "a folder"
          : S_ISFIFO(status.st_mode) ? "a pipe; save its data to a file first"
                                     : "a device or socket");
}

Blob read_whole(const Descriptor& descriptor, Index size, const Path& name) {
  const auto [bytes, data] = Blob::allocate(size);
  for (Index done = 0; done < size;) {
    const Index count = read(descriptor.get(), data + done, size - done);
    if (count < 0 && errno != EINTR) fail_system(name, "read");
    if (count == 0) fail_at({name}, Status::invalid_file, "shrank while it was being read");
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace

InputFile::InputFile(const Path& path) : name_(path), bytes_(verbatim(path)) {
  if (starts_with(bytes_.chars(), "version https://git-lfs")) {
    fail_at({path}, Status::invalid_file, "is a Git LFS pointer, not the file; run `git lfs pull`");
  }
}

Blob InputFile::verbatim(const Path& path) {
  // Checked before opening, which can act on a device, and after, in case the path has changed.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_system(path, "open");
  check_regular(status, path);
  const Descriptor descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (descriptor.get() < 0 || fstat(descriptor.get(), &status) != 0) fail_system(path, "open");
  check_regular(status, path);
  if (is_tracking_files()) {
    const std::lock_guard lock(inputs_mutex);
    inputs.emplace(status.st_dev, status.st_ino);
  }

  const Index size = status.st_size;
  if (size <= kLargestCopied) return read_whole(descriptor, size, path);
  void* const data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.get(), 0);
  if (data == MAP_FAILED) fail_system(path, "map into memory");
  Blob bytes(std::shared_ptr<void>(data, [size](void* map) { munmap(map, size); }), data, size);
  bytes.mapped_ = true;
  return bytes;
}

bool is_tracked_input(const Path& path) {
  struct stat status {};
  if (!is_tracking_files() || stat(path.c_str(), &status) != 0) return false;
  const std::lock_guard lock(inputs_mutex);
  return inputs.count({status.st_dev, status.st_ino}) != 0;
}

}  // namespace linsparse::files
