// The files of a checkpoint that a conversion only carries along: tokenizer, licence, code. No
// output allows anybody more than its source did.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/output.h"

namespace linsparse::files::checkpoint {

/// Names are relative to the source.
struct OtherFiles {
  using Mode = std::filesystem::perms;
  struct Link {
    std::string file;
    Path target;  ///< Absolute, so that it leads to the same place from the output.
  };

  Path source;
  Path target;
  Mode folder_mode = {};                  ///< For the output itself.
  std::vector<std::string> folders = {};  ///< Each comes before those inside it.
  std::vector<std::string> copied = {};
  std::vector<Link> links = {};            ///< They lead to what is no part of the output.
  std::vector<std::string> left_out = {};  ///< They would be stale, or belong to the download.
  std::map<std::string, Mode> modes = {};  ///< Of `folders` and `copied`.
  Index bytes = 0;                         ///< Of `copied`.

  /// For an output made from these files of the source: what all of them allow.
  Mode mode_of(const std::set<std::string>& names) const;
};

/// Sorts out everything under `source` but the `converted` files, for a conversion that makes the
/// `written` ones. Throws for what cannot be copied, and if `target` lies in the source.
OtherFiles find_other_files(const Path& source, const std::set<std::string>& converted,
                            const std::set<std::string>& written, const Path& target);

/// `advance` is told the size of each piece that has been copied.
void copy_other_files(const OtherFiles& files, OutputDirectory& output,
                      const std::function<void(Index)>& advance);

}  // namespace linsparse::files::checkpoint
