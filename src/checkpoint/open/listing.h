// Which layout a folder has, and which files hold each rank. Only file names are read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/schema/findings.h"

namespace linsparse::files::checkpoint {

inline constexpr Index kMaxFiles = 100'000;

/// Paths are relative to the checkpoint's folder.
struct RankFiles {
  std::string folder;  ///< Empty, or ends in a slash.
  std::vector<std::string> weights;
};

struct Listing {
  Path path;
  std::vector<std::string> entries;     ///< The names at the folder's top, sorted.
  Layout layout = Layout::huggingface;  ///< Never `modelslim`, which only the tensors reveal.
  std::map<int, RankFiles> ranks = {};
  int named_tp = 0;                     ///< What the names of the ranks' folders say, or 0.
  std::vector<std::string> loose = {};  ///< Weights that lie beside those of a sharded layout.
};

/// Throws if `folder` cannot be listed, or holds no checkpoint.
Listing list_files(const Path& folder, Findings& findings);

/// Such as "model.safetensors.index.json".
bool is_weight_map_name(std::string_view name);

/// The names in a folder, sorted.
std::vector<std::string> names_in(const Path& folder);

}  // namespace linsparse::files::checkpoint
