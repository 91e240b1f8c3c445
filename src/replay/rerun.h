// The operations on the int8 path, as ATB calls them.
#pragma once

#include <optional>
#include <string_view>

#include "linsparse/files/dump.h"
#include "linsparse/files/operands.h"

namespace linsparse::files {

/// Why an operation was not rerun, or nothing if it was.
using Skip = std::optional<std::string_view>;

inline constexpr std::string_view kElewise = "ElewiseOperation";

/// Judges an operation's output into `result`. For a linear operation, also sets `call`.
Skip rerun(const Operation& operation, const Tolerance& tolerance, const Options& options,
           Result& result, std::optional<Operands>& call);

}  // namespace linsparse::files
