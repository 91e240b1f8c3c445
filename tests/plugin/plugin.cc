// A plugin with the library inside it, which uses the library's threads.
#include <cstdint>
#include <vector>

#include "linsparse/compress.h"

extern "C" __attribute__((visibility("default"))) bool run_plugin() {
  constexpr linsparse::Index kSide = 1024;
  const std::vector<std::int8_t> dense(kSide * kSide, 1);
  linsparse::Options options;
  options.threads = 4;
  return !linsparse::compress({dense.data(), kSide, kSide}, linsparse::Mode::low, options)
              .weight.empty();
}
