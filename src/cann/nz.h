// The NZ format, in which a card keeps matrices: strips that are 32 bytes wide, one after another.
// Each strip's rows are padded with zeros to a multiple of 16.
#pragma once

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"

namespace linsparse::cann {

constexpr Index kNzStripBytes = 32;
constexpr Index kNzRowUnit = 16;

constexpr Index nz_size(Index rows, Index row_bytes) {
  return round_up(rows, kNzRowUnit) * round_up(row_bytes, kNzStripBytes);
}

/// Calls `copy(row_major_offset, nz_offset, size)` for each piece of a row that is in one strip.
template <class Copy>
void for_each_nz_piece(Index rows, Index row_bytes, const Copy& copy) {
  const Index padded_rows = round_up(rows, kNzRowUnit);
  // Some rows at a time, so that both sides stay in the cache.
  for (Index first = 0; first < rows; first += kNzRowUnit) {
    for (Index col = 0; col < row_bytes; col += kNzStripBytes) {
      for (Index row = first; row < std::min(rows, first + kNzRowUnit); ++row) {
        const Index row_major = row * row_bytes + col;
        const Index nz = col * padded_rows + row * kNzStripBytes;
        if (col + kNzStripBytes <= row_bytes) {
          copy(row_major, nz, kNzStripBytes);  // A constant size makes this one move.
        } else {
          copy(row_major, nz, row_bytes - col);
        }
      }
    }
  }
}

inline void to_nz(const std::uint8_t* source, Index rows, Index row_bytes, std::uint8_t* target) {
  if (nz_size(rows, row_bytes) != rows * row_bytes)
    std::memset(target, 0, nz_size(rows, row_bytes));
  for_each_nz_piece(rows, row_bytes, [=](Index row_major, Index nz, Index size) {
    std::memcpy(target + nz, source + row_major, size);
  });
}

inline void from_nz(const std::uint8_t* source, Index rows, Index row_bytes, std::uint8_t* target) {
  for_each_nz_piece(rows, row_bytes, [=](Index row_major, Index nz, Index size) {
    std::memcpy(target + row_major, source + nz, size);
  });
}

}  // namespace linsparse::cann
