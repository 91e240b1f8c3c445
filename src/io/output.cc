#include "io/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <system_error>
#include <vector>

#include "io/input.h"
#include "io/scan.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialPrefix = ".linsparse-partial-";

Path partial_path(const Path& folder) {
  std::random_device random;
  return folder / text("{}{:08x}{:08x}", kPartialPrefix, random(), random());
}

// Each unfinished folder's hidden path, and the one that the user gave.
std::mutex staged_mutex;
std::map<Path, Path> staged_folders;

std::string shown_name(const Path& path) {
  const std::lock_guard lock(staged_mutex);
  for (const auto& [staging, given] : staged_folders) {
    if (starts_with(path.native(), staging.native())) {
      return printable((given / path.lexically_relative(staging)).native());
    }
  }
  return printable(path.native());
}

// Absolute, and without links, so that a rename replaces what a link points to and not the link.
Path resolve(const Path& path, const std::string& name) {
  if (path.empty()) fail(Status::invalid_file, "the output's name is empty");
  std::error_code error;
  Path resolved = fs::absolute(path, error);
  if (!error) resolved = fs::weakly_canonical(resolved, error);
  if (error) fail_system(name, "write", error.value());
  if (!resolved.has_filename()) resolved = resolved.parent_path();
  if (fs::is_symlink(resolved, error)) {
    fail(Status::invalid_file, "{}: cannot write: it is a link to nothing", name);
  }
  return resolved;
}

// What a killed run left behind is no content.
std::vector<Path> contents(const Path& folder, const std::string& name) {
  std::vector<Path> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    Path filename = entry->path().filename();
    if (!starts_with(filename.native(), kPartialPrefix)) names.push_back(std::move(filename));
  }
  if (error) fail_system(name, "list", error.value());
  return names;
}

void check_empty(const Path& folder, const std::string& name) {
  if (!contents(folder, name).empty()) {
    fail(Status::invalid_file, "{}: already exists and is not empty; name a new folder", name);
  }
}

template <class Write>
void write_all(Bytes bytes, const std::string& name, const Write& write_some) {
  // A signal's handler runs only between calls.
  constexpr Index kLongestWrite = Index{64} << 20;
  for (Index done = 0; done < bytes.size();) {
    const Index count = write_some(done, std::min(bytes.size() - done, kLongestWrite));
    if (count < 0 && errno != EINTR) fail_system(name, "write");
    if (count > 0) done += count;
  }
}

}  // namespace

OutputFile::OutputFile(const Path& path) : name_(shown_name(path)) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && (S_ISCHR(old.st_mode) || S_ISFIFO(old.st_mode))) {
    // Without O_NONBLOCK, this would wait for ever on a pipe that nobody reads.
    descriptor_ = Descriptor(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
    if (descriptor_.get() < 0 && errno == ENXIO && S_ISFIFO(old.st_mode)) errno = EPIPE;
    if (descriptor_.get() < 0 || fcntl(descriptor_.get(), F_SETFL, 0) != 0) {
      fail_system(name_, "write");
    }
    return;
  }
  if (exists ? !S_ISREG(old.st_mode) : !path.empty() && !path.has_filename()) {
    fail(Status::invalid_file, "{}: expected a file to write, found {}", name_,
         exists && !S_ISDIR(old.st_mode) ? "a device or socket" : "a folder");
  }
  if (exists && is_protected_input(path)) {
    fail(Status::invalid_file, "{}: is also an input; name another output", name_);
  }
  if (exists && access(path.c_str(), W_OK) != 0) fail_system(name_, "write");

  target_ = resolve(path, name_);
  const Path partial = partial_path(target_.parent_path());
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  const Uninterrupted guard;
  descriptor_ = Descriptor(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (descriptor_.get() < 0) fail_system(name_, "write");
  temporary_.emplace(partial);
  if (exists) fchmod(descriptor_.get(), mode);  // The umask may have narrowed it.
}

void OutputFile::write(Bytes bytes) {
  write_all(bytes, name_, [&](Index done, Index count) {
    return ::write(descriptor_.get(), bytes.data() + done, count);
  });
}

void OutputFile::write(std::string_view characters) {
  write(Blob::borrow(characters.data(), static_cast<Index>(characters.size())));
}

void OutputFile::write_at(Index offset, Bytes bytes) {
  write_all(bytes, name_, [&](Index done, Index count) {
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

void write_file(const Path& path, Bytes bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void write_file(const Path& path, std::string_view characters) {
  write_file(path, Blob::borrow(characters.data(), static_cast<Index>(characters.size())));
}

OutputDirectory::OutputDirectory(const Path& path)
    : name_(printable(path.native())), target_(resolve(path, name_)) {
  std::error_code error;
  const bool exists = fs::exists(target_, error);
  if (exists && !fs::is_directory(target_, error)) {
    fail(Status::invalid_file, "{}: expected a new or empty folder, found a file", name_);
  }
  if (exists) check_empty(target_, name_);
  // A folder that exists may be a mount point, or someone's working directory, or have permissions
  // of its own: it is filled, not replaced.
  staging_ = partial_path(exists ? target_ : target_.parent_path());
  make_folders(staging_);
  const std::lock_guard lock(staged_mutex);
  staged_folders.emplace(staging_, path);
}

OutputDirectory::~OutputDirectory() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  const std::lock_guard lock(staged_mutex);
  staged_folders.erase(staging_);
}

void OutputDirectory::make_folders(const Path& folder) {
  std::error_code error;
  if (fs::exists(folder, error)) return;
  make_folders(folder.parent_path());
  const Uninterrupted guard;
  if (mkdir(folder.c_str(), 0777) == 0) {
    temporaries_.emplace_front(folder);  // So that contents are destroyed before their folder.
  } else if (errno != EEXIST) {
    fail_system(name_, "make the folder");
  }
}

Path OutputDirectory::file(const Path& relative) {
  if (relative.is_absolute() || !relative.has_filename() ||
      relative.native().find('\0') != std::string::npos ||
      std::count(relative.begin(), relative.end(), Path("..")) != 0) {
    fail(Status::invalid_file, "{}: \"{}\" is no file inside this folder", name_,
         excerpt(relative.native()));
  }
  Path path = staging_ / relative;
  const std::lock_guard lock(mutex_);
  make_folders(path.parent_path());
  temporaries_.emplace_front(path);
  return path;
}

void OutputDirectory::move_contents() {
  check_empty(target_, name_);
  std::list<Path> moved;
  for (const Path& entry : contents(staging_, name_)) {
    if (std::rename((staging_ / entry).c_str(), (target_ / entry).c_str()) != 0) {
      const int error = errno;
      for (const Path& back : moved) {
        std::rename((target_ / back).c_str(), (staging_ / back).c_str());
      }
      fail_system(name_, "write", error);
    }
    moved.push_back(entry);
  }
  rmdir(staging_.c_str());
}

void OutputDirectory::commit() {
  const Uninterrupted guard;
  if (staging_.parent_path() == target_) {
    move_contents();
  } else if (std::rename(staging_.c_str(), target_.c_str()) != 0) {
    fail_system(name_, "write");
  }
  for (Temporary& temporary : temporaries_) temporary.keep();
}

}  // namespace linsparse::files
