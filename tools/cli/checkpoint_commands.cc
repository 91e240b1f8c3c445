// linsparse checkpoint inspect, verify, decompress and compress.
#include <memory>

#include "checkpoint/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress_bar.h"
#include "cli/shared_options.h"

namespace linsparse::cli {
namespace {

using files::checkpoint::Checkpoint;

struct CheckpointArguments {
  std::string source;
  std::string target;
  bool json = false;
  std::string layout;
  int tp = 0;
  Options options;
};

void inspect_checkpoint(const CheckpointArguments& given) {
  const Checkpoint source = files::checkpoint::open(given.source);
  print(given.json ? inspection_json(source) : inspection_text(source));
  source.unreadable.throw_if_any();
}

void verify_checkpoint(const CheckpointArguments& given) {
  const Checkpoint source = files::checkpoint::open(given.source);
  const auto result =
      with_progress([&](const auto& progress) { return verify(source, given.options, progress); });
  print(given.json ? verification_json(source, result) : verification_text(source, result));
  if (!result.faults.list().empty()) throw CLI::RuntimeError();
}

void decompress_source(const CheckpointArguments& given) {
  const Checkpoint source = files::checkpoint::open(given.source);
  const auto conversion = with_progress([&](const auto& progress) {
    return decompress_checkpoint(source, given.target, given.options, progress);
  });
  print(conversion_text(conversion, given.target));
}

void compress_source(const CheckpointArguments& given) {
  const Checkpoint source = files::checkpoint::open(given.source);
  const bool reshards = given.tp != 0 && source.layout == files::checkpoint::Layout::vllm_ascend;
  const bool for_vllm = given.layout.empty() ? reshards : given.layout == "vllm";
  if (given.tp != 0 && !for_vllm) {
    throw CLI::ValidationError("--tp",
                               "needs --layout vllm, as msModelSlim's export is not sharded");
  }
  const auto conversion = with_progress([&](const auto& progress) {
    return for_vllm ? compress_for_vllm(source, given.target, std::max(given.tp, 1), given.options,
                                        progress)
                    : compress_for_modelslim(source, given.target, given.options, progress);
  });
  print(conversion_text(conversion, given.target));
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
      "verify", "Decode every block, and check tensors, description and ranks");
  verify->callback([given] { verify_checkpoint(*given); });
  verify->footer(R"(Lists every fault, and exits with 1 if there is any.

Example:
  linsparse checkpoint verify Qwen3-8B-w8a8sc)");

  CLI::App* const decompress =
      group.add_subcommand("decompress", "Make every compressed weight dense, in the same layout");
  decompress->callback([given] { decompress_source(*given); });
  decompress->footer(R"(Example:
  linsparse checkpoint decompress Qwen3-8B-w8a8sc -o Qwen3-8B-dense)");

  CLI::App* const compress = group.add_subcommand(
      "compress", "Compress W8A8S or W16A16S, or reshard a vllm-ascend checkpoint");
  compress->callback([given] { compress_source(*given); });
  compress->footer(
      R"(The vllm layout is for Llama, Qwen2 and Qwen3. No real runtime has loaded its output yet.

Examples:
  linsparse checkpoint compress Qwen3-8B-w8a8s -o exported
  linsparse checkpoint compress Qwen3-8B-w8a8s -o tp2 --layout vllm --tp 2
  linsparse checkpoint compress tp2 -o tp4 --layout vllm --tp 4)");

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
  compress->add_option("--layout", given->layout, "modelslim (default), or vllm for vllm-ascend")
      ->type_name("LAYOUT")
      ->check([](const std::string& word) {
        return word == "modelslim" || word == "vllm"
                   ? ""
                   : "expected modelslim or vllm, found \"" + word + "\"";
      });
  compress->add_option("--tp", given->tp, "The vllm layout's tensor-parallel size (default 1)")
      ->type_name("N")
      ->transform(whole_number(1, files::checkpoint::kMaxRanks));
  for (CLI::App* command : {verify, decompress, compress})
    add_speed_options(*command, given->options);
}

}  // namespace linsparse::cli
