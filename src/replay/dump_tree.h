// The folders of an ATB dump (docs/devices.md). The tree is listed once, and references are looked
// up in that listing: no text from a file ever becomes a path.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/error.h"
#include "linsparse/files/path.h"

namespace linsparse::files {

inline constexpr int kMaxDumpDepth = 64;
inline constexpr std::string_view kParamFile = "op_param.json";

/// The digits that start a name such as "3_Mlp", or nothing.
std::string_view leading_number(std::string_view name);
/// "intensor3" for "intensor3.bin" or "intensor3_deqScale.bin"; nothing for other files.
std::string_view tensor_name(std::string_view file_name);

struct DumpFolder;

struct DumpEntry {
  const DumpFolder* folder = nullptr;
  std::string name;
  std::optional<Error> problem;  ///< For a link that must not or cannot be followed.

  /// Throws the problem, if there is one.
  Path path() const;
};

struct DumpFolder {
  const DumpFolder* parent = nullptr;
  std::string name;
  Path path;                     ///< Empty above the dump, where only the names are known.
  std::optional<Error> problem;  ///< Why it was not listed.
  /// Subfolders under their leading number, and `before` and `after` under their names.
  std::multimap<std::string, const DumpFolder*, std::less<>> children;
  /// Tensors under names such as "intensor3", and op_param.json.
  std::map<std::string, DumpEntry, std::less<>> files;

  /// Its name without the leading number, and without what may follow "Operation".
  std::string_view kind() const;
  /// Whether this is the `{round}` of `{device}_{pid}/{round}`, which holds the layers.
  bool is_round() const;
  /// The tensor `wanted` in this folder's `before` or `after`, if it is there.
  const DumpEntry* tensor(std::string_view side, std::string_view wanted) const;
};

class DumpTree {
 public:
  /// Throws if `root` itself cannot be listed.
  explicit DumpTree(const Path& root);

  /// The operations, and folders with a problem that might hide some, in the order of their leading
  /// numbers. A folder that only groups operations, such as a layer, is not one itself.
  const std::vector<const DumpFolder*>& operations() const { return operations_; }
  /// False only if all of the tree could be listed, and has no tensor's file.
  bool may_hold_tensors() const { return may_hold_tensors_; }
  bool has_statistics() const { return has_statistics_; }

 private:
  DumpFolder& add_folder(DumpFolder* parent, std::string name, Path path);
  void list(DumpFolder& folder, int depth, bool is_in_operation, bool files_only);
  bool leads_to_folder(const Path& link) const;

  Path real_root_;
  std::deque<DumpFolder> folders_;
  std::vector<const DumpFolder*> operations_;
  bool may_hold_tensors_ = false;
  bool has_statistics_ = false;
};

}  // namespace linsparse::files
