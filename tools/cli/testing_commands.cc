// compare, cases, check and replay.
#include <fmt/format.h>

#include <limits>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "io/arguments.h"
#include "io/judging.h"
#include "linsparse/files/case_folders.h"
#include "linsparse/files/checkpoint.h"
#include "linsparse/files/dump.h"
#include "linsparse/files/tensor_files.h"
#include "replay/cases.h"
#include "replay/reports.h"
#include "support/printable.h"

namespace linsparse::cli {
namespace {

/// What every command that judges outputs is given.
struct Judging {
  std::string subject;
  Tolerance tolerance;
  bool json = false;

  void add_to(CLI::App& command) {
    command
        .add_option("--tolerance", CLI::callback_t(), "exact (the default), ulp:N, atb or atb-old")
        ->type_name("NAME")
        ->each([this](const std::string& word) { tolerance = parse_tolerance(word); });
    command.add_flag("--json", json, "Print the report as JSON");
  }
};

/// What a command that computes the right outputs itself is given.
struct Recomputing : Judging {
  Options options;

  void add_to(CLI::App& command) {
    add_numerics_options(command, options.numerics);
    Judging::add_to(command);
    add_speed_options(command, options);
  }

  void finish(const files::Results& results) const {
    print(json ? files::to_json(results) : files::report(results));
    for (const files::Result& call : results.calls) {
      if (call.outcome != files::Outcome::error) continue;
      throw std::runtime_error(
          fmt::format("{}; the first is {}: {}", files::totals(results), call.name, call.problem));
    }
    if (!results.passed()) throw CLI::RuntimeError();
  }
};

void add_compare(CLI::App& root) {
  struct Arguments : Judging {
    std::string expected;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command =
      *root.add_subcommand("compare", "Compare two tensors, and show where they differ");
  command.footer(
      R"(They are float16, int8 or int32. A raw .bin file takes the other tensor's type and shape.
If they would agree with one of them transposed or in NZ layout, the report says so.

Examples:
  linsparse compare actual.npy expected.npy
  linsparse compare actual.bin:nz expected.npy
  linsparse compare actual.bin expected.npy --tolerance ulp:1 --json)");
  command.add_option("ACTUAL", given->subject, "The tensor under test")->type_name("")->required();
  command.add_option("EXPECTED", given->expected, "The tensor that is known to be right")
      ->type_name("")
      ->required();
  given->add_to(command);

  command.callback([given] {
    const auto [actual, expected] = files::load_alike(given->subject, given->expected);
    const Comparison comparison = files::compare_tensors(actual, expected, given->tolerance);
    print(given->json
              ? files::to_json(comparison)
              : fmt::format("{}: {}", comparison.passed ? "passed" : "failed", report(comparison)));
    if (!comparison.passed) throw CLI::RuntimeError();
  });
}

void add_cases(CLI::App& root) {
  struct Arguments {
    std::string output;
    std::uint64_t seed = kDefaultSeed;
    bool strict = false;
    bool raw = false;
    Index m = 0;
    Index k = 0;
    Index n = 0;
    std::string distribution = "bell";
    std::string mode = "low";
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command = *root.add_subcommand(
      "cases", "Write edge cases for testing your own kernel, or one case of any shape");
  command.footer(R"(Examples:
  linsparse cases -o suite --strict
  linsparse cases -o one --m 16 --k 4096 --n 4096 --distribution pruned --raw)");
  command.add_option("-o,--output", given->output, "A new or empty folder")
      ->type_name("DIR")
      ->required();
  command.add_option("--seed", given->seed, "Seed of the cases' random values (default: 1)")
      ->type_name("S")
      ->transform(whole_number(0, std::numeric_limits<std::int64_t>::max()));
  command.add_flag("--strict", given->strict,
                   "Only the cases whose shapes the vendor's manual allows");
  command.add_flag("--raw", given->raw, "Also write each tensor as a .bin file of bare values");
  command.add_option("--m", given->m, "One case: the rows of x")
      ->type_name("M")
      ->transform(whole_number(1));
  command.add_option("--k", given->k, "One case: the columns of x")
      ->type_name("K")
      ->transform(whole_number(1, kMaxK));
  command.add_option("--n", given->n, "One case: the columns of the output")
      ->type_name("N")
      ->transform(whole_number(1));
  command
      .add_option("--distribution", given->distribution,
                  "One case: bell (the default), lowbit, m6, pruned, sparse or uniform")
      ->type_name("NAME");
  command.add_option("--mode", given->mode, "One case: low (the default) or high")
      ->type_name("NAME");

  command.callback([given, &command] {
    std::vector<Case> cases;
    if (given->m != 0 && given->k != 0 && given->n != 0) {
      cases.push_back(random_case({given->m, given->k}, given->n,
                                  parse_distribution(given->distribution), parse_mode(given->mode),
                                  given->seed, given->strict));
    } else {
      for (const char* name : {"--m", "--k", "--n", "--distribution", "--mode"}) {
        if (command.count(name) == 0) continue;
        throw CLI::ValidationError("one case of your own needs all of --m, --k and --n");
      }
      cases = files::make_cases(case_names(given->strict), given->seed);
    }
    files::write_cases(given->output, cases, given->raw);
    print(fmt::format(
        "Wrote {} to {}. Leave your backend's output in each case's folder as actual.npy, "
        "then run `linsparse check`.\n",
        given->m != 0 ? cases.front().name : fmt::format("{} cases", cases.size()),
        printable(given->output)));
  });
}

void add_check(CLI::App& root) {
  const auto given = std::make_shared<Recomputing>();
  CLI::App& command = *root.add_subcommand(
      "check", "Check the output that your kernel saved in each case's folder");
  command.footer(
      R"(Save each output as actual.npy, or as raw float16 in actual.bin. A case without one fails.

Examples:
  linsparse check suite
  linsparse check suite/rounding_ties --numerics ieee)");
  command.add_option("DIR", given->subject, "A folder of cases, or one case")
      ->type_name("")
      ->required();
  given->add_to(command);
  command.callback([given] {
    given->finish(files::check_cases(given->subject, given->tolerance, given->options));
  });
}

void add_replay(CLI::App& root) {
  struct Arguments : Recomputing {
    std::string checkpoint;
    std::optional<int> rank;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command = *root.add_subcommand(
      "replay", "Recompute the int8 operations in a card's tensor dump, and compare the outputs");
  command.footer(R"(Examples:
  linsparse replay msit_dump
  linsparse replay msit_dump --checkpoint model-tp2
  linsparse replay msit_dump --scale-bits 19 --json)");
  command
      .add_option("DUMP_DIR", given->subject,
                  "What msit llm dump or msprobe wrote, or a part of it")
      ->type_name("")
      ->required();
  CLI::Option* const checkpoint =
      command
          .add_option("--checkpoint", given->checkpoint,
                      "Also check that each device used its own rank's weights from this model")
          ->type_name("DIR")
          ->check(not_empty());
  command
      .add_option("--rank", given->rank,
                  "The rank that made the dump (default: from its device numbers)")
      ->type_name("R")
      ->transform(whole_number(0, files::kMaxRanks - 1))
      ->needs(checkpoint);
  given->add_to(command);
  command.callback([given] {
    given->finish(given->checkpoint.empty()
                      ? files::replay(given->subject, given->tolerance, given->options)
                      : files::replay_against(given->subject, files::Checkpoint(given->checkpoint),
                                              given->rank, given->tolerance, given->options));
  });
}

}  // namespace

void add_testing_commands(CLI::App& root) {
  add_compare(root);
  add_cases(root);
  add_check(root);
  add_replay(root);
}

}  // namespace linsparse::cli
