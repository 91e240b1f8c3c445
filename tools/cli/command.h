// Commands as plain data. Only parser.cc sees CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "linsparse/options.h"

namespace linsparse::cli {

enum class Exit {
  success = 0,
  check_failed = 1,  ///< A comparison or verification failed.
  bad_input = 2,     ///< Also the status after any exception, whose message goes to stderr.
};

struct Parameter {
  std::string names;  ///< "--mode", "-o,--output", or a positional one such as "DIR".
  std::string value;  ///< What help calls an option's value. Empty for flags and positional ones.
  std::string help;
  bool required = false;
};

inline Parameter required(std::string names, std::string value, std::string help) {
  return {std::move(names), std::move(value), std::move(help), true};
}
inline Parameter option(std::string names, std::string value, std::string help) {
  return {std::move(names), std::move(value), std::move(help), false};
}
inline Parameter flag(std::string names, std::string help) {
  return option(std::move(names), "", std::move(help));
}
inline Parameter positional(std::string name, std::string help) {
  return required(std::move(name), "", std::move(help));
}

using Parameters = std::vector<Parameter>;
Parameters operator+(Parameters first, const Parameters& second);

/// What the user gave, under each parameter's last name: "--output" for "-o,--output".
class Arguments {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;
  explicit Arguments(Values values) : values_(std::move(values)) {}

  bool has(std::string_view name) const { return values_.count(name) != 0; }
  /// These two throw if the argument is missing.
  const std::string& get(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::int64_t least, std::int64_t most) const;

  std::string get_or(std::string_view name, std::string_view fallback) const {
    return has(name) ? get(name) : std::string(fallback);
  }

 private:
  Values values_;
};

struct Command {
  std::string name;  ///< "run", or "checkpoint inspect" after a "checkpoint" without an action.
  std::string summary;
  std::string epilogue;  ///< Ends the command's help: notes, then examples.
  Parameters parameters;
  Exit (*action)(const Arguments&) = nullptr;
};

using Commands = std::vector<Command>;

/// For the epilogue of a command that takes tensors.
inline constexpr const char* kTensorHelp =
    "A tensor is FILE.npy, FILE.safetensors:NAME, an ATB dump's FILE.bin, or a raw FILE.bin or\n"
    "FILE.dat. Give a raw file's type and shape, where needed, as in x.bin:int8:16x320.";

/// --numerics, --scale-bits and --accumulator.
Parameters numerics_parameters();
/// --threads and --kernels.
Parameters speed_parameters();
/// From whichever of those, and of --strict, the command has. Checks them all.
Options read_options(const Arguments& arguments);

/// Writes to standard output. Throws if that fails, as on a full disk or a closed pipe.
void print(std::string_view characters);
/// Writes "linsparse: <message>" and a line break to standard error, safely for a terminal.
void print_error(std::string_view message);

}  // namespace linsparse::cli
