#include "replay/dump_tree.h"

#include <algorithm>
#include <tuple>

#include "replay/listing.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_number(std::string_view word) {
  return !word.empty() && word.find_first_not_of(kDigits) == std::string_view::npos;
}

bool is_side(std::string_view name) { return name == "before" || name == "after"; }

bool is_operation(std::string_view name) {
  const std::string_view number = leading_number(name);
  return name.substr(number.empty() ? 0 : number.size() + 1).rfind("LinearSparseOperation", 0) == 0;
}

/// 2_… comes before 10_….
bool runs_earlier(std::string_view a, std::string_view b) {
  const auto digits = [](std::string_view name) {
    return std::min(name.find_first_not_of(kDigits), name.size());
  };
  return std::tuple(digits(a), a) < std::tuple(digits(b), b);
}

bool contains(const Path& folder, const Path& path) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

Path real_path(const Path& path, std::string_view action) {
  std::error_code error;
  Path real = std::filesystem::canonical(path, error);
  if (error) fail_system(shown(path), action, error.value());
  return real;
}

}  // namespace

std::string_view leading_number(std::string_view name) {
  const std::string_view number = name.substr(0, name.find('_'));
  return is_number(number) && number != name ? number : std::string_view();
}

std::string_view tensor_name(std::string_view file_name) {
  constexpr std::string_view kExtension = ".bin";
  const std::size_t stem = file_name.rfind(kExtension);
  if (stem == std::string_view::npos || stem + kExtension.size() != file_name.size()) return {};
  const std::string_view name = file_name.substr(0, std::min(stem, file_name.find('_')));
  for (const std::string_view prefix : {"intensor", "outtensor"}) {
    if (name.rfind(prefix, 0) == 0 && is_number(name.substr(prefix.size()))) return name;
  }
  return {};
}

Path DumpEntry::path() const {
  if (problem) throw Error(*problem);
  return folder->path / name;
}

bool DumpFolder::is_round() const {
  if (parent == nullptr || !is_number(name)) return false;
  const std::string_view device = leading_number(parent->name);
  return !device.empty() && is_number(std::string_view(parent->name).substr(device.size() + 1));
}

const DumpEntry* DumpFolder::tensor(std::string_view side, std::string_view wanted) const {
  const auto child = children.find(side);
  if (child == children.end()) return nullptr;
  if (child->second->problem) throw Error(*child->second->problem);
  const auto file = child->second->files.find(wanted);
  return file == child->second->files.end() ? nullptr : &file->second;
}

DumpTree::DumpTree(const Path& root) : real_root_(real_path(root, "list this folder")) {
  // A reference starts at its layer, which may be the root or lie above it.
  DumpFolder* folder = nullptr;
  for (const Path& part : real_root_) folder = &add_folder(folder, part, {});
  folder->path = root;
  list(*folder, 0, false);
  if (folder->problem) throw Error(*folder->problem);
}

DumpFolder& DumpTree::add_folder(DumpFolder* parent, std::string name, Path path) {
  DumpFolder& folder = folders_.emplace_back();
  folder.parent = parent;
  folder.name = std::move(name);
  folder.path = std::move(path);
  const std::string_view key =
      is_side(folder.name) ? std::string_view(folder.name) : leading_number(folder.name);
  if (parent != nullptr && !key.empty()) parent->children.emplace(key, &folder);
  return folder;
}

/// Throws for a link that is broken, leaves the dump or makes a loop.
bool DumpTree::leads_to_folder(const Path& link) const {
  const Path target = real_path(link, "follow this link");
  if (!contains(real_root_, target)) {
    fail(Status::invalid_file, "{}: this link leads out of the dump, to {}", shown(link),
         shown(target));
  }
  if (contains(target, real_path(link.parent_path(), "list this folder"))) {
    fail(Status::invalid_file, "{}: this link makes a loop", shown(link));
  }
  std::error_code ignored;
  return std::filesystem::is_directory(target, ignored);
}

void DumpTree::list(DumpFolder& folder, int depth, bool files_only) {
  std::vector<std::pair<std::string, std::filesystem::directory_entry>> entries;
  try {
    if (folder.problem) throw Error(*folder.problem);
    if (depth > kMaxDumpDepth) {
      fail(Status::invalid_file, "{}: expected at most {} levels of folders, found more",
           shown(folder.path), kMaxDumpDepth);
    }
    for (auto& entry : list_folder(folder.path))
      entries.emplace_back(entry.path().filename(), entry);
  } catch (const Error& error) {
    folder.problem = error;
  }
  const bool is_wanted = !files_only && is_operation(folder.name);
  if (is_wanted || (folder.problem && !files_only)) operations_.push_back(&folder);

  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return runs_earlier(a.first, b.first); });
  for (const auto& [name, entry] : entries) {
    std::error_code ignored;
    std::optional<Error> problem;
    try {
      // A folder elsewhere in the dump is listed where it really is.
      if (entry.is_symlink(ignored) && leads_to_folder(entry.path()) && !is_side(name)) continue;
    } catch (const Error& error) {
      problem = error;
    }
    const std::string_view key = name == kParamFile ? kParamFile : tensor_name(name);
    if (!key.empty()) {
      folder.files.emplace(key, DumpEntry{&folder, name, problem});
      continue;
    }
    // An operation's other subfolders hold single kernels' tensors. __MACOSX mirrors a zip's
    // folders.
    if (files_only || (is_wanted && !is_side(name)) || name == "__MACOSX") continue;
    const bool may_be_folder =
        problem ? !entry.is_regular_file(ignored) : entry.is_directory(ignored);
    if (!may_be_folder) continue;
    DumpFolder& child = add_folder(&folder, name, entry.path());
    child.problem = problem;
    list(child, depth + 1, is_wanted || (entry.is_symlink(ignored) && !problem));
  }
}

}  // namespace linsparse::files
