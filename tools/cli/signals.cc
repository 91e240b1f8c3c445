#include "cli/signals.h"

#include <unistd.h>

#include <csignal>
#include <initializer_list>
#include <string_view>

#include "cli/console.h"
#include "io/system/program.h"

namespace linsparse::cli {
namespace {

void on_interrupt(int number) {
  files::remove_unfinished_outputs();
  // Dying of the signal itself is what tells a shell to stop its script.
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  _exit(128 + number);  // A container's first process is immune to the default action.
}

void on_bus_error(int /*number*/) {
  constexpr std::string_view kMessage =
      "linsparse: an input file shrank, or its disk failed, while it was being read\n";
  files::remove_unfinished_outputs();
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kBadInput);
}

void install(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  sigfillset(&action.sa_mask);
  sigaction(number, &action, nullptr);
}

}  // namespace

void handle_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) install(number, on_interrupt);  // Respects nohup.
  }
  install(SIGBUS, on_bus_error);
  install(SIGPIPE, SIG_IGN);
  install(SIGXFSZ, SIG_IGN);
}

}  // namespace linsparse::cli
