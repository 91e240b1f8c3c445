// compare, cases, check, replay, probe and identify.
#include <limits>

#include "cli/commands.h"
#include "io/tensor_argument.h"
#include "linsparse/printable.h"
#include "replay/case_folders.h"
#include "replay/replay.h"
#include "replay/reports.h"
#include "support/text.h"

namespace linsparse::cli {
namespace {

Tolerance read_tolerance(const Arguments& arguments) {
  return parse_tolerance(arguments.get_or("--tolerance", "exact"));
}

Exit compare_command(const Arguments& arguments) {
  const Tolerance tolerance = read_tolerance(arguments);
  const Options options = read_options(arguments);
  const auto load = [&](std::string_view argument, Shape raw_shape) {
    return files::load_tensor(arguments.get(argument),
                              {files::Dtype::float16, std::move(raw_shape)});
  };
  files::Tensor actual = load("ACTUAL", {files::kDerived});
  files::Tensor expected = load("EXPECTED", {files::kDerived});
  // A raw file without a shape takes the other tensor's.
  if (actual.rank() == 1 && expected.rank() > 1) actual = load("ACTUAL", expected.shape());
  if (expected.rank() == 1 && actual.rank() > 1) expected = load("EXPECTED", actual.shape());

  const Comparison comparison = files::compare_tensors(actual, expected, tolerance, options);
  print(arguments.has("--json")
            ? files::json_report(comparison)
            : text("{}: {}", comparison.passed ? "passed" : "failed", report(comparison)));
  return comparison.passed ? Exit::success : Exit::check_failed;
}

Case chosen_case(const Arguments& arguments, std::uint64_t seed) {
  const Shape x_shape{arguments.integer("--m", 1, kMaxElements),
                      arguments.integer("--k", 1, kMaxK)};
  return random_case(x_shape, arguments.integer("--n", 1, kMaxElements),
                     parse_distribution(arguments.get_or("--distribution", "bell")),
                     parse_mode(arguments.get_or("--mode", "low")), seed,
                     arguments.has("--strict"));
}

Exit cases_command(const Arguments& arguments) {
  const std::uint64_t seed =
      arguments.has("--seed")
          ? arguments.integer("--seed", 0, std::numeric_limits<std::int64_t>::max())
          : kDefaultSeed;
  bool is_chosen = false;
  for (const char* name : {"--m", "--k", "--n", "--distribution", "--mode"})
    is_chosen |= arguments.has(name);
  if (is_chosen && !(arguments.has("--m") && arguments.has("--k") && arguments.has("--n"))) {
    fail(Status::invalid_param, "one case of your own needs all of --m, --k and --n");
  }
  std::vector<Case> cases;
  if (is_chosen) {
    cases.push_back(chosen_case(arguments, seed));
  } else {
    cases = files::make_cases(case_names(arguments.has("--strict")), seed);
  }
  const std::string& folder = arguments.get("--output");
  files::write_cases(folder, cases, arguments.has("--raw"));
  print(
      text("Wrote {} to {}. Leave your backend's output in each case's folder as actual.npy, "
           "then run `linsparse check`.\n",
           is_chosen ? cases.front().name : text("{} cases", cases.size()), printable(folder)));
  return Exit::success;
}

Exit finish(const Arguments& arguments, const files::Results& results) {
  print(arguments.has("--json") ? files::json_report(results) : files::report(results));
  for (const files::Result& call : results.calls) {
    if (call.outcome != files::Outcome::error) continue;
    print_error(text("{}; the first is {}: {}", files::totals(results), call.name, call.problem));
    return Exit::bad_input;
  }
  return results.passed() ? Exit::success : Exit::check_failed;
}

Exit check_command(const Arguments& arguments) {
  return finish(arguments, files::check_cases(arguments.get("DIR"), read_tolerance(arguments),
                                              read_options(arguments)));
}

Exit replay_command(const Arguments& arguments) {
  return finish(arguments, files::replay(arguments.get("DUMP_DIR"), read_tolerance(arguments),
                                         read_options(arguments)));
}

Exit probe_command(const Arguments& arguments) {
  const std::string& folder = arguments.get("--output");
  files::write_probe(folder);
  print(
      text("Wrote {} cases to {}. On a machine with a card, run the {} in that folder. "
           "Then run `linsparse identify` on the folder.\n",
           probe_names().size(), printable(folder), files::kProbeScript));
  return Exit::success;
}

Exit identify_command(const Arguments& arguments) {
  const files::Results results =
      files::identify_folder(arguments.get("DIR"), read_options(arguments));
  print(arguments.has("--json") ? files::verdict_json_report(results)
                                : files::verdict_report(results));
  for (const files::Result& call : results.calls) {
    if (call.verdict.outputs > 0) continue;
    print_error(text("{} of {} results could not be used; the first is {}: {}",
                     results.without_evidence(), results.calls.size(), call.name, call.problem));
    return Exit::bad_input;
  }
  return results.verdict.exact().empty() ? Exit::check_failed : Exit::success;
}

}  // namespace

Commands testing_commands() {
  const Parameter json = flag("--json", "Print the report as JSON");
  const Parameter output = required("-o,--output", "DIR", "A new or empty folder");
  const Parameters judging{
      option("--tolerance", "NAME", "exact (the default), ulp:N, atb or atb-old"), json};
  return {
      {"compare", "Compare two float16 tensors, and show where they differ",
       "A raw .bin file without a shape takes the other tensor's.\n\n"
       "Examples:\n"
       "  linsparse compare actual.npy expected.npy\n"
       "  linsparse compare actual.bin expected.npy --tolerance ulp:1 --json",
       Parameters{positional("ACTUAL", "The tensor under test"),
                  positional("EXPECTED", "The golden one")} +
           judging + speed_parameters(),
       compare_command},
      {"cases",
       "Write a suite of cases that break kernels, or one case of your own",
       "Examples:\n"
       "  linsparse cases -o suite --strict\n"
       "  linsparse cases -o one --m 16 --k 4096 --n 4096 --distribution pruned --raw",
       {output, option("--seed", "S", "Other values in the same cases (default: 1)"),
        flag("--strict", "Only what is within the limits of the vendor's manual"),
        flag("--raw", "Also write each tensor as a .bin file of bare values"),
        option("--m", "M", "One case: the rows of x"),
        option("--k", "K", "One case: the columns of x"),
        option("--n", "N", "One case: the columns of the output"),
        option("--distribution", "NAME", "One case: bell (the default), pruned, sparse or uniform"),
        option("--mode", "NAME", "One case: low (the default) or high")},
       cases_command},
      {"check", "Check the actual.npy that a backend left in each case",
       "A case without an actual.npy, or an actual.bin of bare float16 values, fails.\n\n"
       "Examples:\n"
       "  linsparse check suite\n"
       "  linsparse check suite/rounding_ties --numerics ieee",
       Parameters{positional("DIR", "A folder of cases, or one case")} + numerics_parameters() +
           judging + speed_parameters(),
       check_command},
      {"replay", "Rerun every LinearSparse operation in an ATB dump, and compare",
       "Examples:\n"
       "  linsparse replay msit_dump\n"
       "  linsparse replay msit_dump --scale-bits 19 --json",
       Parameters{positional("DUMP_DIR", "What msit llm dump or msprobe wrote, or a part of it")} +
           numerics_parameters() + judging + speed_parameters(),
       replay_command},
      {"probe",
       "Write cases that reveal a card's rounding, and a script to run them",
       "The script has been run against a mock of torch_npu, but never on a card.\n\n"
       "Example:\n"
       "  linsparse probe -o probe && python3 probe/run_on_npu.py && linsparse identify probe",
       {output},
       probe_command},
      {"identify", "Say which numerics explain a device's outputs",
       "The status is 1 if none that linsparse emulates does.\n\n"
       "Examples:\n"
       "  linsparse identify probe\n"
       "  linsparse identify msit_dump --json",
       Parameters{positional("DIR", "Cases with their results, or an ATB dump"), json} +
           speed_parameters(),
       identify_command},
  };
}

}  // namespace linsparse::cli
