#include "cli/operand_options.h"

#include <fmt/format.h>

#include "cli/shared_options.h"
#include "io/arguments.h"

namespace linsparse::cli {

void add_operand_options(CLI::App& command, files::OperandFiles& files) {
  const auto add_tensor = [&](const char* name, std::string& argument, const char* help) {
    command.add_option(name, argument, help)->type_name("TENSOR")->check(not_empty());
  };
  add_tensor("--x", files.x, "int8 [m, k] or [b, m, k]");
  add_tensor("--weight", files.weight, "The compressed weight: int8 or uint8 [c]");
  add_tensor("--index", files.index, "Its index, compressIdx: int8 or uint8");
  add_tensor("--dense", files.weight, "int8 [n, k], in place of --weight and --index");
  add_tensor("--bias", files.bias, "int32 [n] or [1, n]");
  command.add_flag("--no-bias", "In place of --bias")->disable_flag_override();
  add_tensor("--deq-scale", files.deq_scale,
             "A number, or a tensor of uint64, int64 or float32: [n], [1, n] or [1]");
  command.add_option("--k", files.k, "The columns of a raw x")
      ->type_name("K")
      ->transform(whole_number(1));
}

void require_operands(const CLI::App& command) {
  const auto require = [&](const std::string& option, const char* otherwise = "") {
    if (command.count(option) == 0) throw CLI::ValidationError(option + " is required" + otherwise);
  };
  if (command.count("--dense") != 0) {
    exclude(command, "--dense", {"--weight", "--index"});
  } else {
    require("--weight", ", or --dense");
    require("--index", "; give an uncompressed weight as --dense");
  }
  if (command.count("--no-bias") != 0) {
    exclude(command, "--no-bias", {"--bias"});
  } else {
    require("--bias", ", or --no-bias");
  }
  require("--deq-scale");
}

void exclude(const CLI::App& command, const std::string& given,
             const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    if (command.count(option) == 0) continue;
    throw CLI::ValidationError(fmt::format("expected {} or {}, found both", given, option));
  }
}

}  // namespace linsparse::cli
