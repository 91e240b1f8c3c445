// Rounded division, and unaligned access to little-endian words.
#pragma once

#include <cstring>

#include "linsparse/view.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void*) == 8,
              "linsparse needs a 64-bit little-endian CPU");

namespace linsparse {

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

template <class Word>
Word read_word(const void* source) {
  Word word;
  std::memcpy(&word, source, sizeof(Word));
  return word;
}

template <class Word>
void write_word(void* target, Word word) {
  std::memcpy(target, &word, sizeof(Word));
}

}  // namespace linsparse
