// The files, the description and the config that each layout gets.
#pragma once

#include "checkpoint/convert/shard.h"

namespace linsparse::files::checkpoint {

// layout_files.cc

/// The source's, for the dense, unsharded model: with each label that it lacks or that the tensors
/// refute put right.
Description unsharded_description(const Folder& source, const Unsharded& model);
/// With the metadata, and the keys of just these tensors.
Description describing_exactly(const std::vector<OutputTensor>& tensors, const Description& all);

// Each adds the weights and the descriptions to `plan`, given the dense, unsharded description.
void add_unsharded_files(Description description, std::vector<OutputTensor> tensors,
                         const Metadata& metadata, Plan& plan);
void add_vllm_files(Description description, Ranks ranks, const Metadata& metadata, Plan& plan);
void add_mindie_files(const Sharding& target, const Description& description, Ranks ranks,
                      const Metadata& metadata, Plan& plan);

// config.cc

/// For `plan_by_family`: nothing in it is stale, and the layout's runtime reads it rightly.
Json config_by_family(const Folder& source, Layout layout);
/// For `plan_by_identity`: nothing in it is stale.
Json config_by_identity(const Folder& source);

}  // namespace linsparse::files::checkpoint
