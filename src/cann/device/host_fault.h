// Explaining the crash of a program that reads or writes a device pointer on the host.
#pragma once

namespace linsparse::cann {

/// Installs a handler for SIGSEGV, once. If the address is a device's it prints one line. In any
/// case the signal then goes to the handler that was there before, or ends the process.
void explain_host_faults();

}  // namespace linsparse::cann
