#pragma once

#include "linsparse/files/progress.h"
#include "linsparse/interrupt.h"

namespace linsparse::files::checkpoint {

/// Adds up a job's steps for its `Progress`.
struct Meter {
  Progress progress = {};
  Index total = 0;
  Index done = 0;

  void advance(Index bytes) {
    check_interrupt();
    done += bytes;
    if (progress && total > 0) progress(done, total);
  }
};

}  // namespace linsparse::files::checkpoint
