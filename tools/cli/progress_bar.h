// One line on standard error that shows a long job's progress, if that is a terminal.
#pragma once

#include <chrono>
#include <functional>

#include "linsparse/files/progress.h"

namespace linsparse::cli {

/// Erases itself at the end, so that results and errors start on a clean line.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void operator()(Index done_bytes, Index total_bytes);

 private:
  using Clock = std::chrono::steady_clock;

  bool is_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_;
};

/// Returns `job(progress)`, with the bar gone.
template <class Job>
auto with_progress(const Job& job) {
  ProgressBar bar;
  return job(files::Progress(std::ref(bar)));
}

}  // namespace linsparse::cli
