// What each runtime fails to load, or loads as another model.
#pragma once

#include "checkpoint/verify/checks.h"

namespace linsparse::files::checkpoint {

// These need no files, so a conversion asks before it writes any.

/// What is wrong with this TP for the layout's runtime, if anything.
std::optional<Diagnostic> tp_fault(const Sharding& sharding);
/// All that have no fault.
std::vector<int> working_tps(Sharding sharding);
/// Such as "MindIE runs this model at TP 1, 2 or 4". Says which are outside the operator's limits.
std::string describe_working_tps(Sharding sharding);
/// What the runtime cannot do at any TP.
void check_support(const Sharding& sharding, const Unsharded& model, Findings& findings);

/// Why the runtime has no room for a compressed weight of `size` bytes, or "".
std::string why_too_long(Layout layout, Dtype dtype, const Shape& dense, Index size);

/// All of the above and, in a compressed checkpoint, the pitfalls of its runtime's loader.
void check_runtime(Examination& examination);

/// The int8 layers of the first rank whose shapes the operator's manual does not promise to run.
std::vector<OutsideLimits> outside_limits(const Folder& folder);
void note_outside_limits(const Folder& folder, Findings& findings);

// vllm.cc

void check_vllm_support(const Sharding& sharding, const Unsharded& model, Findings& findings);
void check_vllm_files(Examination& examination);
/// What vllm-ascend needs of an unsharded folder, beyond what it needs to shard that model.
/// These are no faults, since the folder may be meant for another runtime.
std::string why_vllm_cannot_load_dense(const Folder& folder);
/// Whether it has types that a 310P lacks.
bool is_for_another_chip(const Folder& folder);

// mindie.cc

std::optional<Diagnostic> mindie_tp_fault(const Sharding& sharding);
void check_mindie_support(const Sharding& sharding, const Unsharded& model, Findings& findings);
void check_mindie_files(Examination& examination);
/// Why MindIE would take other rotary settings from `config` than Transformers does, or "".
std::string why_mindie_misreads_rope(const Json& config, const Architecture& architecture);

}  // namespace linsparse::files::checkpoint
