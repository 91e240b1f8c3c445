// linsparse checkpoint inspect, verify, decompress and compress.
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

void inspect_checkpoint(const CheckpointArguments& given) {
  const Checkpoint source = Checkpoint::open_damaged(given.source);
  const files::Inspection inspection = source.inspect();
  print(given.json ? json_report(inspection) : report(inspection));
  source.check_readable();
}

void verify_checkpoint(const CheckpointArguments& given) {
  const Checkpoint source = Checkpoint::open_damaged(given.source);
  const files::Verification result = with_progress([&](const auto& progress) {
    if (!given.against) return source.verify(given.options, progress);
    return source.verify_against(Checkpoint::open_damaged(*given.against), given.options, progress);
  });
  print(given.json ? json_report(result) : report(result));
  if (!result.ok()) throw CLI::RuntimeError();
}

void decompress_source(const CheckpointArguments& given) {
  const Checkpoint source(given.source);
  print(report(with_progress([&](const auto& progress) {
    return source.decompress(given.target, given.parsed_layout(), given.options, progress);
  })));
}

void compress_source(const CheckpointArguments& given) {
  const Checkpoint source(given.source);
  print(report(with_progress([&](const auto& progress) {
    return source.compress(given.target, given.parsed_layout(), given.tp, given.options, progress);
  })));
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
  verify->footer(R"(Lists every fault, and exits with 1 if there is any.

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
      R"(The vllm and mindie layouts are for Llama, Qwen2, Qwen3 and Qwen3-VL. The source may be in
any layout; with --tp alone, a sharded one keeps its own.

Examples:
  linsparse checkpoint compress Qwen3-8B-w8a8s -o exported
  linsparse checkpoint compress Qwen3-8B-w8a8s -o tp2 --layout vllm --tp 2
  linsparse checkpoint compress tp2 -o tp4 --layout mindie --tp 4)");

  for (CLI::App* command : {inspect, verify}) {
    command->add_option("DIR", given->source, "The checkpoint's folder")->type_name("")->required();
    command->add_flag("--json", given->json, "Print the report as JSON");
  }
  for (CLI::App* command : {decompress, compress}) {
    command->add_option("SRC", given->source, "The checkpoint's folder, which is never changed")
        ->type_name("")
        ->required();
    command->add_option("-o,--output", given->target, "A new or empty folder")
        ->type_name("DST")
        ->required();
  }
  verify->add_option("--against", given->against, "Also show that OTHER is the same model")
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
  for (CLI::App* command : {verify, decompress, compress})
    add_speed_options(*command, given->options);
}

}  // namespace linsparse::cli
