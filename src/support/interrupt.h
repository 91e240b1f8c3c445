// The library's side of `InterruptScope`. `parallel_for` calls `check_interrupt` between tasks; any
// other loop that may run for a tenth of a second calls it itself.
#pragma once

#include "linsparse/interrupt.h"

namespace linsparse {

/// Lets a helping thread see that its caller has stopped.
class InterruptWatch {
 public:
  /// The scope that this thread works under, or null.
  static const InterruptScope* current();
  /// Whether this thread should stop. Only a scope's own thread asks its owner.
  static bool should_stop();

  /// This thread works under `scope` while the watch lives.
  explicit InterruptWatch(const InterruptScope* scope);
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

 private:
  const InterruptScope* outer_;
};

}  // namespace linsparse
