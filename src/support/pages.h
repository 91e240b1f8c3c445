// Memory straight from the system, for data whose final size is not known in advance.
#pragma once

#include <cstdint>

#include "linsparse/view.h"

namespace linsparse {

/// Saves most page faults in a range that is about to be written for the first time, for at least
/// `certain` of its bytes: a large one gets huge pages, and a small one its pages all at once.
void expect_writes(void* start, Index size, Index certain);

/// Reserves address space, which costs memory only where it is written.
class Pages {
 public:
  explicit Pages(Index size);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::uint8_t* data() const { return data_; }
  Index size() const { return size_; }

  /// Returns the pages past `size` to the system. The rest do not move.
  void shrink(Index size);

 private:
  std::uint8_t* data_;
  Index size_;
};

}  // namespace linsparse
