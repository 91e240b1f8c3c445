// The quantisation type of a whole checkpoint.
#pragma once

#include "checkpoint/open/rank.h"

namespace linsparse::files::checkpoint {

/// A type that belongs to another operator, and one place that names it.
struct ForeignType {
  std::string label;
  Place place;
};

std::optional<ForeignType> find_foreign_type(const std::vector<Rank>& ranks, const Json& config);

/// What the layers are, even where the description disagrees. Only without any layer of ours is it
/// `foreign`, and `unlabelled` if the files that would tell cannot be read.
QuantType find_model_type(const std::vector<Rank>& ranks, bool has_foreign_layers);

}  // namespace linsparse::files::checkpoint
