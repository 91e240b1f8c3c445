// linsparse checkpoint inspect, verify, decompress and compress.
#include <functional>

#include "checkpoint/report.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "support/names.h"

namespace linsparse::cli {
namespace {

using files::checkpoint::Checkpoint;

enum class Target { modelslim, vllm };
constexpr Names<Target, 2> kTargets{"--layout", {"modelslim", "vllm"}};

/// Returns `job(progress)`, with the bar gone.
template <class Job>
auto with_progress(const Job& job) {
  ProgressBar bar;
  return job(files::Progress(std::ref(bar)));
}

Exit inspect_checkpoint(const Arguments& arguments) {
  const Checkpoint source = files::checkpoint::open(arguments.get("DIR"));
  print(arguments.has("--json") ? inspection_json(source) : inspection_text(source));
  source.unreadable.throw_if_any();
  return Exit::success;
}

Exit verify_checkpoint(const Arguments& arguments) {
  const Options options = read_options(arguments);
  const Checkpoint source = files::checkpoint::open(arguments.get("DIR"));
  const auto result =
      with_progress([&](const auto& progress) { return verify(source, options, progress); });
  print(arguments.has("--json") ? verification_json(source, result)
                                : verification_text(source, result));
  return result.faults.list().empty() ? Exit::success : Exit::check_failed;
}

Exit decompress_source(const Arguments& arguments) {
  const Options options = read_options(arguments);
  const Checkpoint source = files::checkpoint::open(arguments.get("SRC"));
  const files::Path target = arguments.get("--output");
  const auto conversion = with_progress([&](const auto& progress) {
    return decompress_checkpoint(source, target, options, progress);
  });
  print(conversion_text(conversion, target));
  return Exit::success;
}

Exit compress_source(const Arguments& arguments) {
  const Options options = read_options(arguments);
  const bool has_tp = arguments.has("--tp");
  const int tp = has_tp ? arguments.integer("--tp", 1, files::checkpoint::kMaxRanks) : 1;
  const Checkpoint source = files::checkpoint::open(arguments.get("SRC"));
  const bool reshards = has_tp && source.layout == files::checkpoint::Layout::vllm_ascend;
  const Target layout =
      kTargets.parse(arguments.get_or("--layout", reshards ? "vllm" : "modelslim"));
  if (has_tp && layout != Target::vllm) {
    fail(Status::invalid_param,
         "--tp: needs --layout vllm, as msModelSlim's export is not sharded");
  }
  const files::Path target = arguments.get("--output");
  const auto conversion = with_progress([&](const auto& progress) {
    return layout == Target::vllm ? compress_for_vllm(source, target, tp, options, progress)
                                  : compress_for_modelslim(source, target, options, progress);
  });
  print(conversion_text(conversion, target));
  return Exit::success;
}

constexpr const char* kInspectExamples = R"(Examples:
  linsparse checkpoint inspect Qwen3-8B-w8a8sc
  linsparse checkpoint inspect Qwen3-8B-w8a8sc --json | jq -r .flags)";

constexpr const char* kVerifyExamples = R"(Lists every fault, and exits with 1 if there is any.

Example:
  linsparse checkpoint verify Qwen3-8B-w8a8sc)";

constexpr const char* kDecompressModelExamples = R"(Example:
  linsparse checkpoint decompress Qwen3-8B-w8a8sc -o Qwen3-8B-dense)";

constexpr const char* kCompressModelExamples =
    R"(The vllm layout is for Llama, Qwen2 and Qwen3. No real runtime has loaded its output yet.

Examples:
  linsparse checkpoint compress Qwen3-8B-w8a8s -o exported
  linsparse checkpoint compress Qwen3-8B-w8a8s -o tp2 --layout vllm --tp 2
  linsparse checkpoint compress tp2 -o tp4 --layout vllm --tp 4)";

}  // namespace

Commands checkpoint_commands() {
  const Parameters report{positional("DIR", "The checkpoint's folder"),
                          flag("--json", "Print the report as JSON")};
  const Parameters conversion{positional("SRC", "The checkpoint's folder, which is never changed"),
                              required("-o,--output", "DST", "A new or empty folder")};
  return {
      {"checkpoint",
       "Inspect, verify, decompress, compress or reshard a whole model",
       kInspectExamples,
       {},
       nullptr},
      {"checkpoint inspect", "Say what a checkpoint is, what loads it, and what its layers are",
       kInspectExamples, report, inspect_checkpoint},
      {"checkpoint verify", "Decode every block, and check tensors, description and ranks",
       kVerifyExamples, report + speed_parameters(), verify_checkpoint},
      {"checkpoint decompress", "Make every compressed weight dense, in the same layout",
       kDecompressModelExamples, conversion + speed_parameters(), decompress_source},
      {"checkpoint compress", "Compress W8A8S or W16A16S, or reshard a vllm-ascend checkpoint",
       kCompressModelExamples,
       conversion +
           Parameters{option("--layout", "LAYOUT", "modelslim (default), or vllm for vllm-ascend"),
                      option("--tp", "N", "The vllm layout's tensor-parallel size (default 1)")} +
           speed_parameters(),
       compress_source},
  };
}

}  // namespace linsparse::cli
