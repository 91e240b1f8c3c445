#include "io/system/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <algorithm>
#include <cstdio>
#include <random>
#include <system_error>

#include "io/system/folders.h"
#include "io/system/input.h"
#include "io/system/stream.h"
#include "support/interrupt.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kPartialPrefix = ".linsparse-partial-";

Path partial_path(const Path& folder) {
  std::random_device random;
  return folder / text("{}{:08x}{:08x}", kPartialPrefix, random(), random());
}

// Where a file in an unfinished folder will be.
Path shown_name(const Path& path) {
  Path shown;
  for (const Path& part : path) {
    if (!starts_with(part.native(), kPartialPrefix)) shown /= part;
  }
  return shown;
}

// Without links, so that a rename replaces what a link points to and not the link.
Path real_target(const Path& path) {
  if (path.empty()) fail(Status::invalid_file, "the output's name is empty");
  Path real = real_path(path);
  if (std::error_code error; fs::is_symlink(real, error)) {
    fail_at({path}, Status::invalid_file, "cannot write: it is a link to nothing");
  }
  return real;
}

// ext4 otherwise books each block as it is written, which takes a third of the time. Only advice:
// if it fails, the write says why.
void announce_write([[maybe_unused]] int descriptor, [[maybe_unused]] Index offset,
                    [[maybe_unused]] Index size) {
#ifdef __linux__
  constexpr Index kWorthIt = Index{1} << 18;
  struct statfs system {};
  if (size >= kWorthIt && fstatfs(descriptor, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC) {
    fallocate(descriptor, 0, offset, size);
  }
#endif
}

// What a killed run left behind is no content.
void check_empty(const Path& folder, const Path& name) {
  for (const fs::directory_entry& entry : read_folder(folder)) {
    if (starts_with(entry.path().filename().native(), kPartialPrefix)) continue;
    fail_at({name}, Status::invalid_file, "already exists and is not empty; name a new folder");
  }
}

mode_t mode_bits(Permissions permissions, mode_t usual) {
  return permissions ? static_cast<mode_t>(*permissions & fs::perms::all) : usual;
}

template <class Write>
void write_all(int descriptor, Bytes bytes, const Path& name, const Write& write_some) {
  // A signal's handler runs only between calls.
  constexpr Index kLongestWrite = Index{64} << 20;
  for (Index done = 0; done < bytes.size();) {
    check_interrupt();
    const Index count = write_some(done, std::min(bytes.size() - done, kLongestWrite));
    if (count >= 0) {
      done += count;
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      fail_system(name, "write");
    }
  }
}

}  // namespace

OutputFile::OutputFile(const Path& path, Permissions most) : name_(shown_name(path)) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && is_tracked_input(path)) {
    fail_at({name_}, Status::invalid_file, "is also an input; name another output");
  }
  if (std::optional<Descriptor> stream = open_stream(path)) {
    descriptor_ = std::move(*stream);
    return;
  }
  if (exists ? !S_ISREG(old.st_mode) : !path.empty() && !path.has_filename()) {
    fail_at({name_}, Status::invalid_file, "expected a file to write, found {}",
            exists && !S_ISDIR(old.st_mode) ? "a device or socket" : "a folder");
  }
  if (exists && access(path.c_str(), W_OK) != 0) fail_system(name_, "write");

  target_ = real_target(path);
  const Path partial = partial_path(target_.parent_path());
  const mode_t mode = exists ? old.st_mode & mode_bits(most, 0777) : mode_bits(most, 0666);
  const Uninterrupted guard;
  descriptor_ = Descriptor(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (descriptor_.get() < 0) fail_system(name_, "write");
  temporary_.emplace(partial);
  if (exists) fchmod(descriptor_.get(), mode);  // The umask may have narrowed it.
}

void OutputFile::write(Bytes bytes) {
  write_all(descriptor_.get(), bytes, name_, [&](Index done, Index count) {
    return ::write(descriptor_.get(), bytes.data() + done, count);
  });
}

void OutputFile::write(std::string_view characters) {
  write(Blob::borrow(characters.data(), static_cast<Index>(characters.size())));
}

void OutputFile::write_at(Index offset, Bytes bytes) {
  if (!temporary_) fail_at({name_}, Status::invalid_file, "expected a file, found a stream");
  announce_write(descriptor_.get(), offset, bytes.size());
  write_all(descriptor_.get(), bytes, name_, [&](Index done, Index count) {
    return pwrite(descriptor_.get(), bytes.data() + done, count, offset + done);
  });
}

void OutputFile::close() {
  if (!descriptor_.close()) fail_system(name_, "write");
}

void OutputFile::commit() {
  close();
  if (!temporary_) return;
  const Uninterrupted guard;
  if (std::rename(temporary_->path().c_str(), target_.c_str()) != 0) fail_system(name_, "write");
  temporary_->keep();
}

void OutputFile::commit_together(std::initializer_list<OutputFile*> files) {
  for (OutputFile* file : files) file->close();
  const Uninterrupted guard;
  // Even SIGKILL then leaves a set with a file missing, never a mix of old and new that looks
  // whole.
  if (const OutputFile* last = *std::rbegin(files); last->temporary_) unlink(last->target_.c_str());
  for (OutputFile* file : files) file->commit();
}

void write_file(const Path& path, Bytes bytes, Permissions most) {
  OutputFile file(path, most);
  file.write(bytes);
  file.commit();
}

void write_file(const Path& path, std::string_view characters, Permissions most) {
  write_file(path, Blob::borrow(characters.data(), static_cast<Index>(characters.size())), most);
}

OutputDirectory::OutputDirectory(const Path& path, Permissions most)
    : name_(path), target_(real_target(path)), most_(most) {
  const bool exists = may_exist(target_);
  if (exists && !is_folder(target_)) {
    fail_at({name_}, Status::invalid_file, "expected a new or empty folder, found a file");
  }
  if (exists) check_empty(target_, name_);
  // A folder that exists may be a mount point, or someone's working directory, or have permissions
  // of its own: it is filled, not replaced.
  hidden_ = partial_path(exists ? target_ : target_.parent_path());
  staging_ = exists ? hidden_ : hidden_ / target_.filename();
  make_folder(hidden_.parent_path(), {});
  make_folder(hidden_, fs::perms::owner_all);
  make_folder(staging_, most_);
}

OutputDirectory::~OutputDirectory() {
  std::error_code ignored;
  fs::remove_all(hidden_, ignored);
}

void OutputDirectory::make_folder(const Path& folder, Permissions most) {
  if (may_exist(folder)) return;
  make_folder(folder.parent_path(), most);
  const mode_t mode = mode_bits(most, 0777);
  const Uninterrupted guard;
  if (mkdir(folder.c_str(), mode | S_IRWXU) == 0) {
    temporaries_.emplace_front(folder);  // So that contents are destroyed before their folder.
  } else if (errno != EEXIST) {
    fail_system(name_, "make the folder");
  }
}

Path OutputDirectory::prepare(const Path& relative) {
  Path path = staging_ / relative;
  // The real path differs for a path with `..`, and for one through a link.
  if (relative.is_absolute() || !relative.has_filename() ||
      relative.native().find('\0') != std::string::npos ||
      real_path(path) != staging_ / relative.lexically_normal() ||
      std::count(relative.begin(), relative.end(), Path("..")) != 0) {
    fail_at({name_}, Status::invalid_file, "\"{}\" is no file inside this folder",
            excerpt(relative.native()));
  }
  make_folder(path.parent_path(), most_);
  return path;
}

Path OutputDirectory::file(const Path& relative) {
  const std::lock_guard lock(mutex_);
  return temporaries_.emplace_front(prepare(relative)).path();
}

void OutputDirectory::folder(const Path& relative, Permissions most) {
  const std::lock_guard lock(mutex_);
  const Path path = prepare(relative);
  make_folder(path, most ? most : most_);
  if (!most) return;
  std::error_code error;  // A file in it may have made it earlier, with more permissions.
  fs::permissions(path, fs::perms::all & ~(*most | fs::perms::owner_all), fs::perm_options::remove,
                  error);
  if (error) fail_system(name_ / relative, "set permissions", error.value());
}

void OutputDirectory::link(const Path& relative, const Path& target) {
  if (symlink(target.c_str(), file(relative).c_str()) != 0) {
    fail_system(name_ / relative, "make the link");
  }
}

void OutputDirectory::move_contents() {
  check_empty(target_, name_);
  std::vector<Path> moved;
  for (const fs::directory_entry& entry : read_folder(staging_)) {
    const Path name = entry.path().filename();
    if (std::rename(entry.path().c_str(), (target_ / name).c_str()) != 0) {
      const int error = errno;
      for (const Path& back : moved) {
        std::rename((target_ / back).c_str(), (staging_ / back).c_str());
      }
      fail_system(name_, "write", error);
    }
    moved.push_back(name);
  }
}

void OutputDirectory::commit() {
  const Uninterrupted guard;
  if (staging_ == hidden_) {
    move_contents();
  } else if (std::rename(staging_.c_str(), target_.c_str()) != 0) {
    fail_system(name_, "write");
  }
  rmdir(hidden_.c_str());
  for (Temporary& temporary : temporaries_) temporary.keep();
}

}  // namespace linsparse::files
