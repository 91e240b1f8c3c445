// The vision tower of Qwen3-VL, which Qwen3.5 has too.
#pragma once

#include "checkpoint/schema/architecture.h"

namespace linsparse::files::checkpoint {

/// Fills in `vision_config`. Its own `model_type` goes, as each version of Transformers has
/// another.
Json fill_vision_defaults(const Json& config);

void add_vision_tower(const Json& config, Architecture& model);

}  // namespace linsparse::files::checkpoint
