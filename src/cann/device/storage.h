// The host memory that holds a block's bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linsparse/view.h"
#include "support/pages.h"

namespace linsparse::cann {

/// Every byte that nothing has written. Read as any type it is a finite number that is not zero,
/// so computing on it is harmless and never gives the right answer.
constexpr std::uint8_t kUnwrittenByte = 0x46;

/// Whether the bytes all hold the pattern.
bool is_unwritten(const std::uint8_t* bytes, Index size);

/// 64-byte aligned bytes that start as the pattern. It is filled in when a part is first used, so
/// a large block costs only what the program touches.
class Storage {
 public:
  explicit Storage(Index size);

  /// Makes `[begin, end)` ready to read, and returns the address of byte 0.
  std::uint8_t* open(Index begin, Index end);
  /// The same for a caller that will write all of `[begin, end)`.
  std::uint8_t* open_to_overwrite(Index begin, Index end);
  /// Makes `[begin, end)` the pattern again.
  void erase(Index begin, Index end);
  /// Gives back what memory it can, but keeps the addresses from being used again.
  void retire();

 private:
  /// Calls `visit(page, first, last, whole)` with the part of the range that is in each page.
  template <class Visit>
  void for_each_page(Index begin, Index end, const Visit& visit);
  void fill_once(Index page);

  struct alignas(64) Line {
    std::uint8_t bytes[64];
  };

  Index size_;
  std::vector<Line> small_;
  std::optional<Pages> large_;
  std::uint8_t* data_;
  std::vector<bool> filled_;  // For each page.
};

}  // namespace linsparse::cann
