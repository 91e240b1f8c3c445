// Which layout a folder has, and which files hold each rank. Only names are read.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/faults.h"
#include "io/system.h"

namespace linsparse::files::checkpoint {

inline constexpr int kMaxRanks = 1024;
inline constexpr Index kMaxFiles = 100'000;

enum class Layout {
  huggingface,  ///< One unsharded model, not compressed.
  modelslim,    ///< The same, compressed: msModelSlim's own export.
  mindie,
  vllm_ascend,
  vllm_mindspore,
};

std::string_view name(Layout layout);

/// Paths are relative to the checkpoint's folder.
struct RankFiles {
  std::string folder;  ///< Empty, or ends in a slash.
  std::vector<std::string> weights;
};

struct Listing {
  Layout layout = Layout::huggingface;  ///< Never `modelslim`, which only the tensors reveal.
  std::map<int, RankFiles> ranks;
  int named_tp = 0;  ///< What MindIE's folder names say; 0 for other layouts.
};

/// Throws if `folder` cannot be listed, or holds no checkpoint.
Listing find_weights(const Path& folder, Faults& faults);

/// The usual name of a rank's file or folder.
std::string rank_location(Layout layout, int rank, int tp);

bool is_description_name(std::string_view file_name);

/// The names in a folder, sorted.
std::vector<std::string> list_folder(const Path& folder);

/// Follows links, and never throws.
bool is_folder(const Path& path);

}  // namespace linsparse::files::checkpoint
