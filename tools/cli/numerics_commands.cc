// probe and identify.
#include <fmt/format.h>

#include <memory>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/operand_options.h"
#include "cli/shared_options.h"
#include "io/arguments.h"
#include "linsparse/files/case_folders.h"
#include "linsparse/files/dump.h"
#include "linsparse/files/tensor_files.h"
#include "replay/cases.h"
#include "replay/reports.h"
#include "support/printable.h"

namespace linsparse::cli {
namespace {

void add_probe(CLI::App& root) {
  const auto folder = std::make_shared<std::string>();
  CLI::App& command = *root.add_subcommand(
      "probe", "Write cases that reveal a card's rounding, and a script to run them");
  command.footer(R"(The script has been run against a mock of torch_npu, but never on a card.

Example:
  linsparse probe -o probe && python3 probe/run_on_npu.py && linsparse identify probe)");
  command.add_option("-o,--output", *folder, "A new or empty folder")->type_name("DIR")->required();
  command.callback([folder] {
    files::write_probe(*folder);
    print(
        fmt::format("Wrote {} cases to {}. On a machine with a card, run the {} in that folder. "
                    "Then run `linsparse identify` on the folder.\n",
                    probe_names().size(), printable(*folder), files::kProbeScript));
  });
}

struct Evidence {
  std::string folder;
  files::OperandFiles operands;
  std::string sums;
  std::string actual;
  bool json = false;
  Options options;
};

Verdict identify_from_folder(const CLI::App& command, const Evidence& given) {
  exclude(command, "a folder", kOperandOptions);
  exclude(command, "a folder", {"--sums", "--actual"});
  const files::Results results = files::identify_folder(given.folder, given.options);
  print(given.json ? verdict_json_report(results) : verdict_report(results));
  for (const files::Result& call : results.calls) {
    if (call.comparison || call.verdict.outputs > 0) continue;
    throw std::runtime_error(fmt::format("{} of {} results could not be used; the first is {}: {}",
                                         without_evidence(results), results.calls.size(), call.name,
                                         call.problem));
  }
  return results.verdict;
}

Verdict identify_from_sums(const CLI::App& command, const Evidence& given) {
  exclude(command, "--sums", {"--x", "--weight", "--index", "--dense", "--k"});
  if (given.operands.deq_scale.empty()) throw CLI::RequiredError("--deq-scale");
  const files::Tensor sums = files::load_tensor(given.sums, {files::Dtype::int32, std::nullopt});
  std::optional<files::Tensor> bias;
  if (!given.operands.bias.empty()) {
    exclude(command, "--bias", {"--no-bias"});
    bias = files::load_tensor(given.operands.bias, {files::Dtype::int32});
  }
  const Index n = sums.matrix<std::int32_t>("sums").cols();
  return identify_sums(sums, bias, files::load_deq_scale(given.operands.deq_scale, n),
                       files::load_output(given.actual, files::Dtype::float16, sums.shape()),
                       given.options);
}

Verdict identify_from_tensors(const CLI::App& command, const Evidence& given) {
  if (given.sums.empty() && given.operands.x.empty()) {
    throw CLI::ValidationError("expected a folder, or --actual with --sums or with --x");
  }
  if (given.actual.empty()) throw CLI::RequiredError("--actual");
  if (!given.sums.empty()) return identify_from_sums(command, given);
  require_operands(command);
  const files::Operands operands = load_operands(given.operands);
  return operands.identify(
      files::load_output(given.actual, files::Dtype::float16, operands.output_shape()),
      given.options);
}

void add_identify(CLI::App& root) {
  const auto given = std::make_shared<Evidence>();
  CLI::App& command =
      *root.add_subcommand("identify", "Find how a card or a kernel rounds, from its outputs");
  command.footer(
      kTensorHelp +
      R"(The status is 1 if no numerics that linsparse emulates give those outputs. If a tensor's layout
is the cause, such as a [k, n] weight or an NZ output, the report names it.

Examples:
  linsparse identify probe
  linsparse identify msit_dump --json
  linsparse identify --x x.npy --dense dense.npy --bias bias.npy --deq-scale deq_scale.npy \
      --actual actual.npy
  linsparse identify --sums sums.npy --deq-scale deq_scale.npy --actual actual.npy)");
  command.add_option("DIR", given->folder, "Cases with their results, or an ATB dump")
      ->type_name("")
      ->check(not_empty());
  command.add_option("--actual", given->actual, "In place of DIR: the float16 output of one call")
      ->type_name("TENSOR");
  add_operand_options(command, given->operands);
  command
      .add_option("--sums", given->sums,
                  "int32 [m, n], in place of x and the weight; --bias is added if given")
      ->type_name("TENSOR")
      ->check(not_empty());
  command.add_flag("--json", given->json, "Print the report as JSON");
  add_speed_options(command, given->options);

  command.callback([given, &command] {
    const bool one_call = given->folder.empty();
    const Verdict verdict =
        one_call ? identify_from_tensors(command, *given) : identify_from_folder(command, *given);
    if (one_call) print(given->json ? files::to_json(verdict) : report(verdict));
    if (verdict.exact().empty()) throw CLI::RuntimeError();
  });
}

}  // namespace

void add_numerics_commands(CLI::App& root) {
  add_probe(root);
  add_identify(root);
}

}  // namespace linsparse::cli
