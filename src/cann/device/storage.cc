#include "cann/device/storage.h"

#include <sys/mman.h>

#include <algorithm>

#include "support/arithmetic.h"

namespace linsparse::cann {
namespace {

constexpr Index kPageSize = Index{64} << 10;

}  // namespace

bool is_unwritten(const std::uint8_t* bytes, Index size) {
  return std::all_of(bytes, bytes + size, [](std::uint8_t byte) { return byte == kUnwrittenByte; });
}

Storage::Storage(Index size) : size_(size) {
  if (size <= kPageSize) {
    small_.resize(ceil_div(size, sizeof(Line)));
    data_ = reinterpret_cast<std::uint8_t*>(small_.data());
  } else {
    data_ = large_.emplace(size).data();
    expect_writes(data_, size, 0);
  }
  filled_.resize(ceil_div(size, kPageSize));
}

template <class Visit>
void Storage::for_each_page(Index begin, Index end, const Visit& visit) {
  for (Index page = begin / kPageSize; page * kPageSize < end; ++page) {
    const Index first = std::max(begin, page * kPageSize);
    const Index last = std::min(end, (page + 1) * kPageSize);
    visit(page, first, last, last - first == kPageSize);
  }
}

void Storage::fill_once(Index page) {
  if (filled_[page]) return;
  std::fill(data_ + page * kPageSize, data_ + std::min(size_, (page + 1) * kPageSize),
            kUnwrittenByte);
  filled_[page] = true;
}

std::uint8_t* Storage::open(Index begin, Index end) {
  for_each_page(begin, end, [&](Index page, Index, Index, bool) { fill_once(page); });
  return data_;
}

std::uint8_t* Storage::open_to_overwrite(Index begin, Index end) {
  for_each_page(begin, end, [&](Index page, Index, Index, bool whole) {
    if (whole) filled_[page] = true;
    fill_once(page);
  });
  return data_;
}

void Storage::erase(Index begin, Index end) {
  for_each_page(begin, end, [&](Index page, Index first, Index last, bool whole) {
    if (whole) filled_[page] = false;
    if (filled_[page]) std::fill(data_ + first, data_ + last, kUnwrittenByte);
  });
}

void Storage::retire() {
  if (large_) madvise(data_, large_->size(), MADV_DONTNEED);
}

}  // namespace linsparse::cann
