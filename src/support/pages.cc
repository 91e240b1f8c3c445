#include "support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "support/arithmetic.h"

namespace linsparse {
namespace {

Index whole_pages(Index size) { return round_up(size, sysconf(_SC_PAGESIZE)); }

}  // namespace

void expect_writes(void* start, [[maybe_unused]] Index size, [[maybe_unused]] Index certain) {
  [[maybe_unused]] constexpr Index kLarge = Index{4} << 20;
  const auto address = reinterpret_cast<Index>(start);
  const Index skipped = whole_pages(address) - address;
  // Advice only, so a system that does not know it changes nothing but the speed.
  [[maybe_unused]] const auto advise = [&](Index length, int advice) {
    if (length > skipped) madvise(static_cast<char*>(start) + skipped, length - skipped, advice);
  };
#ifdef MADV_HUGEPAGE
  if (size >= kLarge) advise(size, MADV_HUGEPAGE);
#endif
#ifdef MADV_POPULATE_WRITE
  if (size < kLarge) advise(certain, MADV_POPULATE_WRITE);
#endif
}

Pages::Pages(Index size) : size_(whole_pages(size)) {
  void* const mapped =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::uint8_t*>(mapped);
}

Pages::~Pages() { munmap(data_, size_); }

void Pages::shrink(Index size) {
  const Index kept = whole_pages(size);
  if (kept < size_ && munmap(data_ + kept, size_ - kept) == 0) size_ = kept;
}

}  // namespace linsparse
