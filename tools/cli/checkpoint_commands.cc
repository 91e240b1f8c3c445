// linsparse checkpoint inspect, verify, decompress and compress.
#include <algorithm>
#include <cctype>
#include <cstring>
#include <memory>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress_bar.h"
#include "cli/shared_options.h"
#include "linsparse/files/checkpoint.h"

namespace linsparse::cli {
namespace {

using files::Checkpoint;

struct CheckpointArguments {
  std::string source;
  std::string target;
  std::optional<std::string> against;
  bool json = false;
  std::optional<std::string> layout;
  std::optional<int> tp;
  Options options;

  std::optional<files::Layout> parsed_layout() const {
    return layout ? std::optional(files::parse_layout(*layout)) : std::nullopt;
  }
};

/// Unchanged, unless a shell would take it apart.
std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 || std::strchr("_-+./:@", letter) != nullptr;
  };
  if (std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

/// For the first conversion that works, at the checkpoint's own TP if that does.
std::string conversion_command(const std::string& source, const files::Inspection& inspection) {
  if (inspection.conversions.empty()) return "";
  const auto& [layout, sizes] = inspection.conversions.front();
  const std::string folders = shell_word(source) + " -o NEW --layout " + std::string(name(layout));
  if (layout == files::Layout::huggingface) return "linsparse checkpoint decompress " + folders;
  const bool keeps_tp = std::count(sizes.begin(), sizes.end(), inspection.tp) != 0;
  return "linsparse checkpoint compress " + folders + " --tp " +
         std::to_string(keeps_tp ? inspection.tp : sizes.front());
}

template <class Report>
void print_report(const CheckpointArguments& given, const Report& result) {
  print(given.json ? to_json(result) : report(result));
}

void inspect_checkpoint(const CheckpointArguments& given) {
  const Checkpoint source = Checkpoint::open_damaged(given.source);
  files::Inspection inspection = source.inspect();
  if (inspection.runtime.empty()) inspection.command = conversion_command(given.source, inspection);
  print_report(given, inspection);
  source.check_readable();
}

void verify_checkpoint(const CheckpointArguments& given) {
  const Checkpoint source = Checkpoint::open_damaged(given.source);
  const files::Verification result = with_progress([&](const auto& progress) {
    if (!given.against) return source.verify(given.options, progress);
    return source.verify_against(Checkpoint::open_damaged(*given.against), given.options, progress);
  });
  print_report(given, result);
  if (!result.passed()) throw CLI::RuntimeError();
}

void decompress_source(const CheckpointArguments& given) {
  const Checkpoint source(given.source);
  print_report(given, with_progress([&](const auto& progress) {
                 return source.decompress(given.target, given.parsed_layout(), given.options,
                                          progress);
               }));
}

void compress_source(const CheckpointArguments& given) {
  const Checkpoint source(given.source);
  print_report(given, with_progress([&](const auto& progress) {
                 return source.compress(given.target, given.parsed_layout(), given.tp,
                                        given.options, progress);
               }));
}

}  // namespace

void add_checkpoint_commands(CLI::App& root) {
  const auto given = std::make_shared<CheckpointArguments>();
  CLI::App& group = *root.add_subcommand(
      "checkpoint", "Inspect, verify, decompress, compress or reshard a whole model");
  group.footer(R"(Examples:
  linsparse checkpoint inspect Qwen3-8B-w8a8sc
  linsparse checkpoint inspect Qwen3-8B-w8a8sc --json | jq -r .flags)");

  CLI::App* const inspect = group.add_subcommand(
      "inspect", "Say what a checkpoint is, what loads it, and what its layers are");
  inspect->callback([given] { inspect_checkpoint(*given); });

  CLI::App* const verify = group.add_subcommand(
      "verify", "Check every block, value and rank, or compare two checkpoints");
  verify->callback([given] { verify_checkpoint(*given); });
  verify->footer(
      R"(Lists every fault, and exits with 1 if there is any. Exits with 2 for a quantisation
type of another operator, such as W8A8_DYNAMIC.

Examples:
  linsparse checkpoint verify Qwen3-8B-w8a8sc
  linsparse checkpoint verify Qwen3-8B-w8a8sc --against Qwen3-8B-w8a8s)");

  CLI::App* const decompress = group.add_subcommand(
      "decompress", "Make every compressed weight dense, and unshard if asked");
  decompress->callback([given] { decompress_source(*given); });
  decompress->footer(R"(Without --layout, it keeps the layout and the ranks.

Examples:
  linsparse checkpoint decompress Qwen3-8B-w8a8sc -o Qwen3-8B-dense
  linsparse checkpoint decompress Qwen3-8B-w8a8sc -o Qwen3-8B-w8a8s --layout huggingface)");

  CLI::App* const compress = group.add_subcommand(
      "compress", "Compress a model for a runtime, or change its runtime or its TP");
  compress->callback([given] { compress_source(*given); });
  compress->footer(
      R"(The vllm and mindie layouts are for Llama, Qwen2, Qwen3 and Qwen3-VL; vllm is also for dense
Qwen3.5. The source may be in any layout. With --tp alone, a sharded one keeps its own.

Examples:
  linsparse checkpoint compress Qwen3-8B-w8a8s -o exported
  linsparse checkpoint compress Qwen3-8B-w8a8s -o tp2 --layout vllm --tp 2
  linsparse checkpoint compress tp2 -o tp4 --layout mindie --tp 4)");

  for (CLI::App* command : {inspect, verify}) {
    command->add_option("DIR", given->source, "The checkpoint's folder")->type_name("")->required();
  }
  for (CLI::App* command : {decompress, compress}) {
    command->add_option("SRC", given->source, "The checkpoint's folder, which is never changed")
        ->type_name("")
        ->required();
    command->add_option("-o,--output", given->target, "A new or empty folder")
        ->type_name("DST")
        ->required();
  }
  verify->add_option("--against", given->against, "Also check that OTHER gives the same answers")
      ->type_name("OTHER");
  decompress->add_option("--layout", given->layout, "huggingface, for one unsharded model")
      ->type_name("LAYOUT")
      ->check(CLI::IsMember({"huggingface"}).description(""));
  compress->add_option("--layout", given->layout, "modelslim (default), vllm or mindie")
      ->type_name("LAYOUT")
      ->check(CLI::IsMember({"modelslim", "vllm", "vllm-ascend", "mindie"}).description(""));
  compress->add_option("--tp", given->tp, "The tensor-parallel size, for a runtime (default 1)")
      ->type_name("N")
      ->transform(whole_number(1, files::kMaxRanks));
  for (CLI::App* command : {inspect, verify, decompress, compress}) {
    command->add_flag("--json", given->json, "Print the report as JSON");
  }
  for (CLI::App* command : {verify, decompress, compress})
    add_speed_options(*command, given->options);
}

}  // namespace linsparse::cli
