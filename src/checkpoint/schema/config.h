// Reading config.json, whatever the family, and whichever version of Transformers wrote it.
#pragma once

#include "checkpoint/schema/json.h"

namespace linsparse::files::checkpoint {

inline constexpr const char* kConfigName = "config.json";
inline constexpr Index kMaxConfigSize = Index{1} << 24;
inline constexpr Index kMaxLayers = 1024;

/// Throws, naming the key, unless `value` is a whole number from 1 to `most`.
Index require_size(const Json& value, Index most = kMaxConfigSize);

/// The first of `architectures`, or else `model_type`.
std::string architecture_name(const Json& config);

/// The settings of the language model: `text_config` in a multimodal model, and else the whole.
Json text_config(const Json& config);
Json with_text_config(const Json& config, const Json& text);

/// Gives each setting one spelling, as Transformers 5 reads it: all rotary settings go into
/// `rope_parameters`, `type` there becomes `rope_type`, and "swish" becomes "silu".
Json unify_spellings(const Json& config);

/// Leaves out the keys that cannot change a model's answers, and those that layouts rewrite.
std::vector<JsonDifference> meaningful_differences(const Json& first, const Json& second);

}  // namespace linsparse::files::checkpoint
