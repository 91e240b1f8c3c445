#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace linsparse::cli {
namespace {

constexpr int kBarWidth = 24;
constexpr std::chrono::milliseconds kRedrawTime{100};

/// A line that wrapped could not be redrawn.
void draw(std::string line) {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line = line.substr(0, size.ws_col - 1);
  }
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

}  // namespace

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) draw("");
}

void ProgressBar::operator()(Index done_bytes, Index total_bytes) {
  const Clock::time_point now = Clock::now();
  if (!is_terminal_ || now < next_draw_ || done_bytes == 0) return;
  next_draw_ = now + kRedrawTime;
  drawn_ = true;

  const double share = std::min(1.0, static_cast<double>(done_bytes) / total_bytes);
  const double seconds = std::max(1e-6, std::chrono::duration<double>(now - start_).count());
  const long left = std::lround(seconds / share - seconds);
  draw(fmt::format("{:3.0f} % [{:<{}}] {:.0f} MB/s, {}:{:02} left", 100 * share,
                   std::string(std::lround(share * kBarWidth), '#'), kBarWidth,
                   done_bytes / seconds / 1e6, left / 60, left % 60));
}

}  // namespace linsparse::cli
