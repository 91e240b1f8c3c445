#include "cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>
#include <memory>
#include <utility>

#include "support/text.h"

namespace linsparse::cli {
namespace {

// Since 2.5, CLI11 reflows a footer as prose, which breaks the examples in ours.
class HelpWithEpilogue : public CLI::Formatter {
 public:
  explicit HelpWithEpilogue(std::string epilogue) : epilogue_(std::move(epilogue)) {}

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = CLI::Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    return help + "\n\n" + epilogue_ + "\n";
  }

 private:
  std::string epilogue_;
};

constexpr const char* kSummary = "Ascend's LinearSparse operator on a CPU, bit for bit.";
constexpr const char* kEpilogue = R"(Examples:
  linsparse compress dense.npy -o layer
  linsparse run --x x.npy --weight layer/weight.npy --index layer/index.npy \
      --bias bias.npy --deq-scale deq_scale.npy -o output.npy
  linsparse run --help

Exit status: 0 success, 1 a comparison or verification failed, 2 bad input or usage.)";

void describe(CLI::App& app, const Command& command) {
  app.formatter(std::make_shared<HelpWithEpilogue>(command.epilogue));
  for (const Parameter& parameter : command.parameters) {
    if (parameter.value.empty() && parameter.names[0] == '-') {
      app.add_flag(parameter.names, parameter.help)->disable_flag_override();
    } else {
      app.add_option(parameter.names, CLI::callback_t(), parameter.help)
          ->type_name(parameter.value)
          ->required(parameter.required);
    }
  }
}

Arguments collect(const CLI::App& app, const Command& command) {
  Arguments::Values values;
  for (const Parameter& parameter : command.parameters) {
    const std::string name = parameter.names.substr(parameter.names.rfind(',') + 1);
    const CLI::Option* const given = app.get_option(name);
    if (given->count() != 0) values[name] = given->results().back();
  }
  return Arguments(values);
}

}  // namespace

std::optional<Invocation> parse(const Commands& commands, int argc, const char* const* argv) {
  CLI::App root(kSummary, "linsparse");
  root.formatter(std::make_shared<HelpWithEpilogue>(kEpilogue));
  root.require_subcommand(0, 1);
  root.set_version_flag("--version", text("linsparse {}", version()));

  std::map<std::string, CLI::App*> apps;
  for (const Command& command : commands) {
    const auto space = command.name.rfind(' ');
    CLI::App* const parent =
        space == std::string::npos ? &root : apps.at(command.name.substr(0, space));
    apps[command.name] = parent->add_subcommand(command.name.substr(space + 1), command.summary);
    describe(*apps[command.name], command);
  }

  // Groups come before their commands, so this is the innermost.
  const auto chosen = [&]() -> const Command* {
    for (auto command = commands.rbegin(); command != commands.rend(); ++command) {
      if (apps[command->name]->parsed()) return &*command;
    }
    return nullptr;
  };
  const auto refuse = [&](std::string_view reason) {
    fail(Status::invalid_param, "{}\nRun `linsparse {}--help` for usage and examples.", reason,
         chosen() == nullptr ? "" : chosen()->name + " ");
  };
  try {
    root.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    const Command* const command = chosen();
    const std::string path = command == nullptr ? "" : "linsparse " + command->name;
    print(command == nullptr ? root.help()
                             : apps[command->name]->help(path.substr(0, path.rfind(' '))));
    return std::nullopt;
  } catch (const CLI::CallForVersion& version_line) {
    print(text("{}\n", version_line.what()));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse(error.what());
  }

  const Command* const command = chosen();
  if (command == nullptr || command->action == nullptr) {
    std::string names;
    for (const CLI::App* app :
         (command == nullptr ? &root : apps[command->name])->get_subcommands({})) {
      names += (names.empty() ? "" : ", ") + app->get_name();
    }
    refuse("expected a command: " + names);
  }
  return Invocation{command, collect(*apps[command->name], *command)};
}

}  // namespace linsparse::cli
