#include <fmt/format.h>

#include <exception>
#include <memory>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "io/system/program.h"
#include "linsparse/options.h"

namespace linsparse::cli {
namespace {

// Since 2.5, CLI11 reflows a footer as prose, which breaks the examples in ours.
class VerbatimFooter : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = CLI::Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    return help + "\n\n" + app->get_footer() + "\n";
  }
};

/// The innermost command that the user named, and how they named it.
std::pair<const CLI::App*, std::string> chosen_command(const CLI::App& root) {
  const CLI::App* command = &root;
  std::string path = root.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
  }
  return {command, path};
}

void require_a_command(const CLI::App& group) {
  std::string names;
  for (const CLI::App* command : group.get_subcommands({})) {
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  if (!names.empty()) throw CLI::ValidationError("expected a command: " + names);
}

int run_command(int argc, const char* const* argv) {
  CLI::App root("Ascend's LinearSparse operator on a CPU, bit for bit.", "linsparse");
  root.formatter(std::make_shared<VerbatimFooter>());
  root.require_subcommand(0, 1);
  root.set_version_flag("--version", fmt::format("linsparse {}", version()));
  root.footer(R"(Examples:
  linsparse compress dense.npy -o layer
  linsparse run --x x.npy --weight layer/weight.npy --index layer/index.npy \
      --bias bias.npy --deq-scale deq_scale.npy -o output.npy
  linsparse run --help

Exit status: 0 success, 1 a comparison or verification failed, 2 bad input or usage.)");
  add_operator_commands(root);
  add_codec_commands(root);
  add_testing_commands(root);
  add_numerics_commands(root);
  add_checkpoint_commands(root);

  try {
    root.parse(argc, argv);
    require_a_command(*chosen_command(root).first);
  } catch (const CLI::CallForHelp&) {
    print(root.help());
  } catch (const CLI::CallForVersion& line) {
    print(fmt::format("{}\n", line.what()));
  } catch (const CLI::RuntimeError&) {
    return kCheckFailed;
  } catch (const CLI::ParseError& error) {
    print_error(fmt::format("{}\nRun `{} --help` for usage and examples.", error.what(),
                            chosen_command(root).second));
    return kBadInput;
  }
  return 0;
}

}  // namespace
}  // namespace linsparse::cli

int main(int argc, char** argv) {
  namespace cli = linsparse::cli;
  linsparse::files::track_files();
  cli::handle_signals();
  try {
    return cli::run_command(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("linsparse: out of memory\n", stderr);
  } catch (const std::exception& error) {
    cli::print_error(error.what());
  }
  return cli::kBadInput;
}
