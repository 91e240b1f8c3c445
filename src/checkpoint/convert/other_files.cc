#include "checkpoint/convert/other_files.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "checkpoint/open/listing.h"
#include "io/system/folders.h"
#include "io/system/input.h"
#include "support/interrupt.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr std::size_t kMaxCopiedDepth = 32;

bool is_never_copied(const Path& name) {
  constexpr std::array kPatterns = {
      // The download's own.
      ".git", ".cache", ".linsparse-partial-*",
      // Other weights, and what describes them.
      "*.safetensors", "*.pth", "pytorch_model*.bin", "*.safetensors.index.json",
      "*.bin.index.json", "quant_model_weight*.index.json", "quant_model_description*.json",
      "quantization_description.json"};
  return std::any_of(kPatterns.begin(), kPatterns.end(),
                     [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool has_name_below(const std::set<std::string>& names, const std::string& folder) {
  const auto next = names.lower_bound(folder + "/");
  return next != names.end() && starts_with(*next, folder + "/");
}

/// A Hugging Face cache has REPO/snapshots/REVISION/..., whose files are links into REPO/blobs.
std::optional<Path> snapshot_blobs(const Path& real_source) {
  for (Path folder = real_source.parent_path(); folder.has_filename();
       folder = folder.parent_path()) {
    Path blobs = folder.parent_path() / "blobs";
    if (folder.filename() == "snapshots" && is_folder(blobs)) return blobs;
  }
  return std::nullopt;
}

struct OtherFilesWalk {
  OtherFiles& files;
  const FileNames& names;
  Path real_source = real_path(files.source);
  Path real_target = real_path(files.target);
  std::optional<Path> blobs = snapshot_blobs(real_source);
  ModeRule modes{files.source, files.target};
  std::vector<Path> ancestors = {};
  Index entries = 0;

  /// `prefix` is empty, or ends in a slash, and `real` is where it leads. Returns whether the
  /// folder has any entry.
  bool visit_folder(const std::string& prefix, const Path& real, bool is_carried) {
    if (std::count(ancestors.begin(), ancestors.end(), real) != 0) {
      fail_at({files.source / prefix}, Status::invalid_file, "is a link to a folder that holds it");
    }
    if (is_within(real_target, real)) {
      fail_at({files.target}, Status::invalid_file,
              "is inside the source {}, which is never changed",
              printable((files.source / prefix).string()));
    }
    const auto listing = read_folder(real, kMaxFiles);
    entries += static_cast<Index>(listing.size());
    if (ancestors.size() > kMaxCopiedDepth || entries > kMaxFiles) {
      fail_at({files.source}, Status::invalid_file,
              "expected at most {} files, at most {} folders deep", kMaxFiles, kMaxCopiedDepth);
    }
    ancestors.push_back(real);
    for (const std::filesystem::directory_entry& entry : listing) {
      check_interrupt();
      const std::string name = prefix + entry.path().filename().string();
      if (names.converted.count(name) == 0) visit(name, entry, is_carried);
    }
    ancestors.pop_back();
    return !listing.empty();
  }

  void visit(const std::string& name, const std::filesystem::directory_entry& entry,
             bool is_carried) {
    std::error_code ignored;
    const bool is_link = entry.is_symlink(ignored);
    const Path real = is_link ? destination(entry) : entry.path();
    const bool is_output = names.written.count(name) != 0 || has_name_below(names.written, name);
    // Such as a rotation matrix that the quantiser saved beside the model.
    const bool is_mentioned = names.mentioned.count(name) != 0 && ends_with(name, ".safetensors");
    if (has_name_below(names.converted, name)) {
      // A rank's folder. In another layout or TP it would pass for a rank that is not there.
      if (is_output) files.folders.push_back(name);
      files.modes[name] = modes.moved(real);
      visit_folder(name + "/", real, is_output);
    } else if (!is_carried || is_output ||
               (!is_mentioned && is_never_copied(entry.path().filename()))) {
      files.left_out.push_back(name);
    } else if (!belongs_to_source(is_mentioned ? real.parent_path() : real)) {
      files.links.push_back({name, real});
    } else {
      carry(name, real);
      files.modes[name] = is_link ? modes.moved(real) : modes.in_place(real);
    }
  }

  /// Where a link leads, even if nothing is there or we may not look.
  static Path destination(const Path& link) {
    std::error_code error;
    const Path joined = link.parent_path() / std::filesystem::read_symlink(link, error);
    if (error) fail_system(link, "read", error.value());
    const Path real = std::filesystem::weakly_canonical(joined, error);
    return error ? joined.lexically_normal() : real;
  }

  bool belongs_to_source(const Path& real) const {
    if (!is_within(real, real_source)) return blobs && is_within(real, *blobs);
    const auto depth = std::distance(real_source.begin(), real_source.end());
    return std::none_of(std::next(real.begin(), depth), real.end(), is_never_copied);
  }

  void carry(const std::string& name, const Path& real) {
    const Path path = files.source / name;
    const struct stat file = stat_of(path);
    if (S_ISREG(file.st_mode)) {
      files.copied.push_back(name);
      files.bytes += file.st_size;
    } else if (S_ISDIR(file.st_mode)) {
      files.folders.push_back(name);
      const std::size_t before = carried();
      if (visit_folder(name + "/", real, true) && carried() == before) files.folders.pop_back();
    } else {
      fail_at({path}, Status::invalid_file,
              "cannot be copied, as it is a pipe, a socket or a device; move it out of the source");
    }
  }

  std::size_t carried() const {
    return files.folders.size() + files.copied.size() + files.links.size();
  }
};

}  // namespace

OtherFiles find_other_files(const Path& source, const FileNames& names, const Path& target) {
  OtherFiles files{source, target};
  OtherFilesWalk walk{files, names};
  walk.visit_folder("", walk.real_source, true);
  std::set<std::string> lost = names.converted;
  lost.insert(files.left_out.begin(), files.left_out.end());
  for (const std::string& name : names.mentioned) {
    if (lost.count(name) == 0 || names.written.count(name) != 0) continue;
    fail_at({source / name}, Status::invalid_file,
            "cannot be part of the output, yet the description refers to it");
  }
  return files;
}

void copy_other_files(const OtherFiles& files, OutputDirectory& output,
                      const std::function<void(Index)>& advance) {
  constexpr Index kPieceBytes = Index{16} << 20;
  for (const std::string& name : files.folders) output.folder(name, files.modes.at(name));
  for (const auto& [name, target] : files.links) output.link(name, target);
  for (const std::string& name : files.copied) {
    const Blob bytes = InputFile::verbatim(files.source / name);
    OutputFile copy(output.file(name), files.modes.at(name));
    for (Index offset = 0; offset < bytes.size(); offset += kPieceBytes) {
      check_interrupt();
      const Blob piece = bytes.slice(offset, std::min(kPieceBytes, bytes.size() - offset));
      copy.write(Bytes(piece));
      piece.drop_pages();
      advance(piece.size());
    }
    copy.commit();
  }
}

}  // namespace linsparse::files::checkpoint
