// Letting go of the GIL and taking it back, safely under Ctrl-C and while Python exits.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace linsparse::python {

/// `without_gil` for work that returns nothing.
void run_without_gil(const std::function<void()>& work);

/// Runs `call`, which enters Python and so may wait for the GIL. Before 3.14, an exiting Python
/// ends a daemon thread there by unwinding its stack, which aborts in C++ code. Such a thread
/// sleeps here instead, as it does in later versions.
void guard_against_exit(const std::function<void()>& call);

/// Returns `call()`, which `run` calls.
template <class Call>
auto result_through(void (*run)(const std::function<void()>&), const Call& call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    run(std::cref(call));
  } else {
    std::optional<std::decay_t<decltype(call())>> result;
    run([&] { result.emplace(call()); });
    return *std::move(result);
  }
}

/// Returns `call()`. All that may run Python code or let go of the GIL goes through here.
template <class Call>
auto call_python(const Call& call) {
  return result_through(guard_against_exit, call);
}

/// Returns `work()`, which must touch no Python object. Meanwhile other Python threads run, and so
/// do signal handlers: if one raises, as Ctrl-C's does, the work stops and that is thrown.
template <class Work>
auto without_gil(const Work& work) {
  return result_through(run_without_gil, work);
}

/// Runs Python code from inside `without_gil`, on the same thread.
void with_gil(const std::function<void()>& call);

}  // namespace linsparse::python
