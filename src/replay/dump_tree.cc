#include "replay/dump_tree.h"

#include <algorithm>
#include <tuple>

#include "io/system/folders.h"
#include "io/system/posix.h"
#include "support/interrupt.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kOperation = "Operation";

bool is_number(std::string_view word) {
  return !word.empty() && word.find_first_not_of(kDigits) == std::string_view::npos;
}

bool is_side(std::string_view name) { return name == "before" || name == "after"; }

/// 2_… comes before 10_….
bool runs_earlier(std::string_view a, std::string_view b) {
  const auto digits = [](std::string_view name) {
    return std::min(name.find_first_not_of(kDigits), name.size());
  };
  return std::tuple(digits(a), a) < std::tuple(digits(b), b);
}

using Entries = std::vector<std::pair<std::string, std::filesystem::directory_entry>>;

/// If the folder cannot be listed, that becomes its problem.
Entries entries_in_order(DumpFolder& folder, int depth) {
  check_interrupt();
  Entries entries;
  if (folder.problem) return entries;
  try {
    if (depth > kMaxDumpDepth) {
      fail_at({folder.path}, Status::invalid_file,
              "expected at most {} levels of folders, found more", kMaxDumpDepth);
    }
    for (const auto& entry : read_folder(folder.path))
      entries.emplace_back(entry.path().filename(), entry);
  } catch (const Error& error) {
    folder.problem = error;
  }
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return runs_earlier(a.first, b.first); });
  return entries;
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

std::string_view DumpFolder::kind() const {
  const std::string_view number = leading_number(name);
  const std::string_view rest =
      std::string_view(name).substr(number.empty() ? 0 : number.size() + 1);
  const std::size_t end = rest.find(kOperation);
  return end == std::string_view::npos ? rest : rest.substr(0, end + kOperation.size());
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

DumpTree::DumpTree(const Path& root) : real_root_(real_path(root)) {
  // A reference starts at its layer, which may be the root or lie above it.
  DumpFolder* folder = nullptr;
  for (const Path& part : real_root_) folder = &add_folder(folder, part, {});
  folder->path = root;
  list(*folder, 0, /*is_in_operation=*/false, /*files_only=*/false);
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
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(link, error);
  if (error) fail_system(link, "follow this link", error.value());
  const Path target = real_path(link);
  if (!is_within(target, real_root_)) {
    fail_at({link}, Status::invalid_file, "this link leads out of the dump, to {}",
            printable(target.native()));
  }
  if (is_within(real_path(link.parent_path()), target)) {
    fail_at({link}, Status::invalid_file, "this link makes a loop");
  }
  return std::filesystem::is_directory(status);
}

/// An operation's subfolders hold single kernels' tensors, unless they too are named as operations.
void DumpTree::list(DumpFolder& folder, int depth, bool is_in_operation, bool files_only) {
  const Entries entries = entries_in_order(folder, depth);
  const bool has_tensors = std::any_of(entries.begin(), entries.end(),
                                       [](const auto& entry) { return is_side(entry.first); });
  const bool is_named = ends_with(is_in_operation ? folder.name : folder.kind(), kOperation) &&
                        (has_tensors || !leading_number(folder.name).empty());
  const std::size_t place = operations_.size();
  for (const auto& [name, entry] : entries) {
    std::error_code ignored;
    std::optional<Error> problem;
    try {
      // A folder elsewhere in the dump is listed where it really is.
      if (entry.is_symlink(ignored) && leads_to_folder(entry.path()) && !is_side(name)) continue;
    } catch (const Error& error) {
      problem = error;
    }
    has_statistics_ |= name == "statistic.csv";
    const std::string_view key = name == kParamFile ? kParamFile : tensor_name(name);
    if (!key.empty()) {
      may_hold_tensors_ |= key != kParamFile;
      folder.files.emplace(key, DumpEntry{&folder, name, problem});
      continue;
    }
    if (files_only || name == "__MACOSX") continue;  // That one mirrors a zip's folders.
    const bool may_be_folder =
        problem ? !entry.is_regular_file(ignored) : entry.is_directory(ignored);
    if (!may_be_folder) continue;
    DumpFolder& child = add_folder(&folder, name, entry.path());
    child.problem = problem;
    list(child, depth + 1, is_in_operation || is_named, entry.is_symlink(ignored) && !problem);
  }
  may_hold_tensors_ |= folder.problem.has_value();

  const bool is_leaf = operations_.size() == place;
  const bool counts = is_named ? has_tensors || is_leaf
                               : !is_in_operation && (folder.problem || (has_tensors && is_leaf));
  if (counts) operations_.insert(operations_.begin() + static_cast<Index>(place), &folder);
}

}  // namespace linsparse::files
