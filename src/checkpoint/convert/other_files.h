// The files of a checkpoint that a conversion only carries along: tokenizer, licence, code.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "checkpoint/convert/modes.h"
#include "io/system/output.h"

namespace linsparse::files::checkpoint {

/// All relative to their folders.
struct FileNames {
  std::set<std::string> converted;  ///< The source's files that the conversion replaces.
  std::set<std::string> written;    ///< Those that it makes.
  std::set<std::string> mentioned;  ///< What the descriptions that it makes may refer to.
};

/// Names are relative to the source.
struct OtherFiles {
  struct Link {
    std::string file;
    Path target;  ///< Absolute, so that it leads to the same place from the output.
  };

  Path source;
  Path target;
  std::vector<std::string> folders = {};  ///< Each comes before those inside it.
  std::vector<std::string> copied = {};
  std::vector<Link> links = {};                ///< They lead to what is no part of the output.
  std::vector<std::string> left_out = {};      ///< They would be stale, or belong to the download.
  std::map<std::string, FileMode> modes = {};  ///< Of `folders` and `copied`.
  Index bytes = 0;                             ///< Of `copied`.
};

/// Sorts out everything under `source` that is not converted. Throws for what cannot be copied, for
/// a mentioned file that the output would lack, and if `target` lies in the source.
OtherFiles find_other_files(const Path& source, const FileNames& names, const Path& target);

/// `advance` is told the size of each piece that has been copied.
void copy_other_files(const OtherFiles& files, OutputDirectory& output,
                      const std::function<void(Index)>& advance);

}  // namespace linsparse::files::checkpoint
