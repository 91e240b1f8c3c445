// The files of a checkpoint that a conversion only carries along: tokenizer, licence, code.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "io/system.h"

namespace linsparse::files::checkpoint {

inline constexpr int kMaxFolderDepth = 32;

/// Paths are relative to the source.
struct OtherFiles {
  std::vector<std::string> copied;
  std::vector<std::string> left_out;  ///< They would be stale, or belong to the download.
};

/// Everything under `source` but the `converted` files, following links. Throws if `target` lies in
/// any folder on the way, since writing it would change the source.
OtherFiles find_other_files(const Path& source, const std::set<std::string>& converted,
                            const Path& target);

}  // namespace linsparse::files::checkpoint
