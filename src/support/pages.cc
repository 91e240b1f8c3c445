#include "support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "support/arithmetic.h"

namespace linsparse {
namespace {

Index whole_pages(Index size) { return round_up(size, sysconf(_SC_PAGESIZE)); }

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr Index kWorthwhile = Index{4} << 20;
  if (size < kWorthwhile) return;
  const auto address = reinterpret_cast<Index>(start);
  const Index skipped = whole_pages(address) - address;
  madvise(static_cast<char*>(start) + skipped, size - skipped, MADV_HUGEPAGE);
#endif
}

Pages::Pages(Index size) : size_(whole_pages(size)) {
  void* const mapped =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::uint8_t*>(mapped);
  prefer_huge_pages(data_, size_);
}

Pages::~Pages() { munmap(data_, size_); }

void Pages::shrink(Index size) {
  const Index kept = whole_pages(size);
  if (kept < size_ && munmap(data_ + kept, size_ - kept) == 0) size_ = kept;
}

}  // namespace linsparse
