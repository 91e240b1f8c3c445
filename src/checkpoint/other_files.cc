#include "checkpoint/other_files.h"

#include <algorithm>

#include "checkpoint/layout.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

namespace fs = std::filesystem;

Path resolved(const Path& path) {
  std::error_code error;
  Path result = fs::absolute(path, error);
  if (!error) result = fs::weakly_canonical(result, error);
  if (error) fail_system(printable(path.string()), "resolve the path", error.value());
  return result;
}

bool is_within(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

/// For a name in a folder that holds converted files.
bool is_left_out(const std::string& name) {
  return name == ".git" || name == ".cache" || is_description_name(name) ||
         ends_with_any(name,
                       {".safetensors", ".safetensors.index.json", ".bin.index.json", ".pth"}) ||
         (starts_with(name, "pytorch_model") && ends_with(name, ".bin"));
}

struct Walk {
  const Path& source;
  const std::set<std::string>& converted;
  const Path& target;
  Path real_target = resolved(target);
  std::vector<Path> ancestors = {};
  Index entries = 0;
  OtherFiles files = {};

  /// `prefix` is empty, or ends in a slash.
  void visit(const std::string& prefix) {
    const Path folder = resolved(source / prefix);
    const std::string shown = printable((source / prefix).string());
    if (std::count(ancestors.begin(), ancestors.end(), folder) != 0) {
      fail(Status::invalid_file, "{}: is a link to a folder that holds it", shown);
    }
    if (is_within(real_target, folder)) {
      fail(Status::invalid_file, "{}: is inside the source {}, which is never changed",
           printable(target.string()), shown);
    }
    if (ancestors.size() > kMaxFolderDepth || entries > kMaxFiles) {
      fail(Status::invalid_file, "{}: expected at most {} files, at most {} folders deep", shown,
           kMaxFiles, kMaxFolderDepth);
    }
    const auto next = converted.lower_bound(prefix);
    const bool holds_weights = next != converted.end() && starts_with(*next, prefix);
    ancestors.push_back(folder);
    for (const std::string& name : list_folder(source / prefix)) {
      const std::string file = prefix + name;
      ++entries;
      if (converted.count(file) != 0) continue;
      if (holds_weights && is_left_out(name)) {
        files.left_out.push_back(file);
      } else if (is_folder(source / file)) {
        visit(file + "/");
      } else {
        files.copied.push_back(file);
      }
    }
    ancestors.pop_back();
  }
};

}  // namespace

OtherFiles find_other_files(const Path& source, const std::set<std::string>& converted,
                            const Path& target) {
  Walk walk{source, converted, target};
  walk.visit("");
  return std::move(walk.files);
}

}  // namespace linsparse::files::checkpoint
