// A buffer that ends where an unreadable page begins, so that an overrun crashes the test.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/arithmetic.h"
#include "support/pages.h"

namespace linsparse::test {

template <class T>
class Guarded {
 public:
  explicit Guarded(Index size)
      : size_(size),
        usable_(round_up(size * Index{sizeof(T)}, getpagesize())),
        pages_(usable_ + getpagesize()) {
    mprotect(pages_.data() + usable_, getpagesize(), PROT_NONE);
  }
  Guarded(const T* values, Index size) : Guarded(size) {
    std::memcpy(data(), values, size * sizeof(T));
  }

  T* data() const { return reinterpret_cast<T*>(pages_.data() + usable_) - size_; }
  Index size() const { return size_; }

 private:
  Index size_;
  Index usable_;
  Pages pages_;
};

}  // namespace linsparse::test
