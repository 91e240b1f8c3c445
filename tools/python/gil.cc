#include "python/gil.h"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>

#include "linsparse/interrupt.h"

namespace linsparse::python {
namespace {

thread_local PyThreadState* released_state = nullptr;

void release_gil() { released_state = PyEval_SaveThread(); }

void take_gil() {
  call_python([] { PyEval_RestoreThread(released_state); });
}

/// What a signal's handler raises, if one is due.
std::exception_ptr handle_signals() {
  std::exception_ptr raised;
  with_gil([&] {
    if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nanobind::python_error());
  });
  return raised;
}

}  // namespace

void guard_against_exit(const std::function<void()>& call) {
  // No `catch` will do: one inside another's handler aborts on that unwinding too.
  struct Guard {
    ~Guard() {
      while (!returned && std::uncaught_exceptions() == exceptions) pause();
    }

    int exceptions = std::uncaught_exceptions();
    bool returned = false;
  } guard;
  call();
  guard.returned = true;
}

void run_without_gil(const std::function<void()>& work) {
  std::exception_ptr raised;
  std::exception_ptr thrown;
  release_gil();
  try {
    const InterruptScope scope([&] { return static_cast<bool>(raised = handle_signals()); });
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  take_gil();
  if (raised || thrown) std::rethrow_exception(raised ? raised : thrown);
}

void with_gil(const std::function<void()>& call) {
  take_gil();
  try {
    call_python(call);
  } catch (...) {
    release_gil();
    throw;
  }
  release_gil();
}

}  // namespace linsparse::python
