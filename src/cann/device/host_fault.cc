#include "cann/device/host_fault.h"

#include <unistd.h>

#include <csignal>

#include "cann/device/card.h"
#include "support/text.h"

namespace linsparse::cann {
namespace {

struct sigaction previous_action;

/// A device address faults only in the program's own code, where it is safe to allocate.
void explain(const void* address) {
  Card& card = process_wide<Card>();
  std::unique_lock lock(card.mutex, std::defer_lock);
  // Any other fault may come from this thread while it holds the lock, so do not wait for long.
  for (int tries = 0; !lock.try_lock(); ++tries) {
    if (tries == 100) return;
    usleep(1000);
  }
  if (!card.memory.is_on_device(address)) return;
  const std::shared_ptr<Block> block = card.memory.find(address);
  const std::string line = text(
      "linsparse: the host read or wrote the device pointer {}, in {}. Move data between host and "
      "device with aclrtMemcpy\n",
      address, block ? block->describe() : "no live block");
  [[maybe_unused]] const auto written = write(STDERR_FILENO, line.data(), line.size());
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SEGV_ACCERR) explain(info->si_addr);
  if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN) {
    sigaction(signal, &previous_action, nullptr);
    raise(signal);
    return;
  }
  if ((previous_action.sa_flags & SA_RESETHAND) != 0) std::signal(signal, SIG_DFL);
  if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(signal, info, context);
  } else {
    previous_action.sa_handler(signal);
  }
}

}  // namespace

void explain_host_faults() {
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action = {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    return sigaction(SIGSEGV, &action, &previous_action);
  }();
}

}  // namespace linsparse::cann
