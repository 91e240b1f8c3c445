// What the commands print. All of it is safe for a terminal.
#pragma once

#include <string>

#include "checkpoint/checks.h"
#include "checkpoint/convert.h"

namespace linsparse::files::checkpoint {

/// How to use a checkpoint. Fields that do not apply are empty.
struct Loading {
  std::string runtime;
  std::string flags;
  std::string advice;
};

Loading how_to_load(Layout layout, std::string_view quant_type, int tp);

std::string inspection_text(const Checkpoint& checkpoint);
std::string inspection_json(const Checkpoint& checkpoint);

std::string verification_text(const Checkpoint& checkpoint, const Verification& verification);
std::string verification_json(const Checkpoint& checkpoint, const Verification& verification);

std::string conversion_text(const Conversion& conversion, const Path& target);

/// Such as "1.5 GB".
std::string size_text(double bytes);

}  // namespace linsparse::files::checkpoint
