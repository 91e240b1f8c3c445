// Where each layout keeps its ranks, and what it calls a module. layouts/ has how each splits one.
#pragma once

#include "checkpoint/schema/architecture.h"
#include "checkpoint/schema/quant_type.h"
#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files::checkpoint {

constexpr bool is_sharded(Layout layout) {
  return layout != Layout::huggingface && layout != Layout::modelslim;
}

/// Whether each rank has a folder of its own.
constexpr bool has_rank_folders(Layout layout) {
  return layout == Layout::mindie || layout == Layout::vllm_mindspore;
}

/// For messages: "MindIE", "vllm-ascend" and so on.
std::string title_of(Layout layout);

/// In a sharded layout, the rank's folder or its first file.
std::string rank_location(Layout layout, int rank, int tp);

/// For the name that a module, or a fused group, has in the architecture.
std::string disk_name(Layout layout, const Architecture& architecture, const std::string& module);

/// On disk, the module that holds a norm's smoothed form beside its unsmoothed one.
std::string smoothed_name(Layout layout, const Architecture& architecture, const Module& norm);

/// Why the layout's ranks would not even hold the model at this TP, or "".
std::string why_unsplittable(Layout layout, const Architecture& architecture, int tp);

/// Why a TP that must divide `size` is wrong, or "".
std::string why_not_divided(const Architecture::Size& size, int tp);
/// Why a TP that must divide the key-value heads, or be a multiple of them, is wrong; or "".
std::string why_uneven_kv_heads(const Architecture& architecture, int tp);

/// The tables that MindIE splits once more as it loads them, and so must find whole in each rank.
std::vector<std::string> tables_split_by_loader(Layout layout, const Architecture& architecture,
                                                QuantType type, int tp);

}  // namespace linsparse::files::checkpoint
