// Cutting a stream into packets as the vendor's compressor does (docs/format.md, "Encoding").
#pragma once

#include "format/codes.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

using format::Code;
using format::kPacketBits;

constexpr std::uint64_t kOnes = ~std::uint64_t{0};

/// Bit i tells whether byte i, of 64, differs from `value`.
LINSPARSE_INLINE std::uint64_t find_others(const std::uint8_t* bytes, std::uint8_t value) {
  std::uint64_t others = 0;
  for (int i = 0; i < 64; i += kVectorBytes)
    others |= bits_above(load<U8>(bytes + i) ^ value, 0) << i;
  return others;
}

constexpr int length_in_bytes(std::ptrdiff_t whole_packets, unsigned last_bits) {
  return static_cast<int>(whole_packets * format::kPacketBytes + (last_bits + 7) / 8);
}

// In low-sparse mode, a packet never fills its 64-byte window, and a pair's code is as short as a
// single byte's. So the codes do not depend on where packets end, and can be joined four at a time.

/// A code's 12 bits at most, below its length.
using Entry = std::uint16_t;
constexpr int kLengthShift = format::kLongestCode;
constexpr Entry kCodeMask = (1 << kLengthShift) - 1;
constexpr Entry entry_of(Code code) { return code.bits | code.length << kLengthShift; }

/// Each byte value's entry, shifted to each place in a word, so that four take one store.
class EntryTable {
 public:
  explicit EntryTable(const CodeBook& book) {
    for (int place = 0; place < 4; ++place) {
      for (int value = 0; value < 256; ++value) {
        shifted_[place][value] = std::uint64_t{entry_of(book.codes[value])} << 16 * place;
      }
    }
  }

  LINSPARSE_INLINE void look_up(const std::uint8_t* bytes, int count, Entry* entries) const {
    for (int i = 0; i < count; i += 4) {
      const auto at = [&](int place) { return shifted_[place][bytes[i + place]]; };
      std::uint64_t four = at(0) | at(1) | at(2) | at(3);
      asm("" : "+r"(four));  // Keeps compilers from vectorising the look-ups, which is slower.
      store(entries + i, four);
    }
  }

 private:
  std::uint64_t shifted_[4][256];
};

/// Tells which bytes open a pair of the run value, 64 at a time.
class PairFinder {
 public:
  /// `goes_on` is whether the next byte of the stream is the run value.
  LINSPARSE_INLINE void advance(std::uint64_t others, bool goes_on) {
    constexpr std::uint64_t kEvenBits = 0x5555555555555555;
    const std::uint64_t already_paired = firsts >> 63;
    // Runs pair up from their start. Adding a run's lowest bit to it clears the whole run, which
    // tells the runs that start on even bits from those that start on odd ones.
    const std::uint64_t runs = ~(others | already_paired);
    const std::uint64_t even_runs = runs & ~(runs + (runs & ~(runs << 1) & kEvenBits));
    firsts = runs & ~(even_runs ^ kEvenBits) & (runs >> 1 | std::uint64_t{goes_on} << 63);
    seconds = firsts << 1 | already_paired;
  }

  std::uint64_t firsts = 0;
  std::uint64_t seconds = 0;
};

/// All ones in lane i if bit i is set.
LINSPARSE_INLINE U16 lanes_of_bits(std::uint64_t bits) {
  constexpr std::uint16_t kBits[] = {1,   2,   4,    8,    16,   32,   64,    128,
                                     256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  return U16((static_cast<std::uint16_t>(bits) & load<U16>(kBits)) == load<U16>(kBits));
}

/// Puts every four codes back to back in a word, and tells at which of its bits each one ends.
LINSPARSE_INLINE void join(U16 entries, std::uint64_t* bits, std::uint16_t* ends) {
  const U32 codes = U32(entries & kCodeMask);
  U64 sums = U64(entries >> kLengthShift);
  const U64 pairs = U64((codes & 0xFFFF) | codes >> 16 << (U32(sums) & 0xFFFF));
  sums += sums << 16;
  store(bits, (pairs & 0xFFFFFFFF) | pairs >> 32 << (sums >> 16 & 0xFFFF));
  store(ends, sums + (sums << 32));
}

/// Fills packets with joined codes. Where four do not fit, it cuts after the last one that does.
class PacketWriter {
 public:
  explicit PacketWriter(std::uint64_t* packets) : first_(packets), next_(packets) {}

  LINSPARSE_INLINE void append(std::uint64_t bits, const std::uint16_t* ends) {
    const unsigned start = used_;
    packet_ |= bits << start;
    used_ += ends[3];
    if (used_ <= kPacketBits) return;
    unsigned fitting = 0;
    for (int i = 0; i < 3; ++i) {
      const unsigned end = ends[i];
      fitting = end <= kPacketBits - start ? end : fitting;
    }
    *next_++ = packet_ | kOnes << (start + fitting);
    packet_ = bits >> fitting;
    used_ -= start + fitting;
  }

  int finish() {
    constexpr std::uint16_t kEnd = format::kEndMark.length;
    constexpr std::uint16_t kEnds[] = {kEnd, kEnd, kEnd, kEnd};
    append(format::kEndMark.bits, kEnds);
    *next_ = packet_;
    return length_in_bytes(next_ - first_, used_);
  }

 private:
  std::uint64_t* first_;
  std::uint64_t* next_;
  std::uint64_t packet_ = 0;
  unsigned used_ = 0;
};

/// Three passes over each chunk: look up the codes, pair and join them in vectors, cut packets.
inline int encode_low_sparse(const std::uint8_t* bytes, int size, const CodeBook& book,
                             std::uint64_t* packets) {
  constexpr int kChunk = 1024;
  constexpr int kEntryLanes = kVectorBytes / sizeof(Entry);
  constexpr Entry kPairBits = format::run_code(format::kLowSparse, 2).bits;
  const EntryTable table(book);

  PairFinder pairs;
  PacketWriter writer(packets);
  for (const std::uint8_t* const end = bytes + size; bytes < end; bytes += kChunk) {
    const int count = min<int>(kChunk, end - bytes);
    Entry entries[kChunk];
    table.look_up(bytes, count, entries);

    std::uint64_t bits[kChunk / 4];
    std::uint16_t ends[kChunk];
    for (int line = 0; line < count; line += 64) {
      pairs.advance(find_others(bytes + line, book.run_value),
                    (bytes + line + 64 < end) & (bytes[line + 64] == book.run_value));
      LINSPARSE_UNROLL
      for (int i = 0; i < 64; i += kEntryLanes) {
        const U16 single = load<U16>(entries + line + i);
        // A pair's first byte takes the pair's code, and its second an empty one.
        const U16 paired = (single | (lanes_of_bits(pairs.firsts >> i) & kPairBits)) &
                           ~lanes_of_bits(pairs.seconds >> i);
        join(paired, bits + (line + i) / 4, ends + line + i);
      }
    }

    for (int i = 0; i < count / 4; i += 4) {
      for (int j = i; j < i + 4; ++j) writer.append(bits[j], ends + 4 * j);
    }
  }
  return writer.finish();
}

/// Here a run's code depends on the room left in the packet, so it goes one code at a time.
inline int encode_high_sparse(const std::uint8_t* bytes, int size, const CodeBook& book,
                              std::uint64_t* packets) {
  using format::kLongestRun;
  constexpr int kLongestShortRun = 4;
  struct Runs {
    Code codes[kLongestRun + 1];
  };
  static constexpr Runs kRuns = [] {
    Runs runs{};
    for (int length = 1; length <= kLongestRun; ++length)
      runs.codes[length] = format::run_code(format::kHighSparse, length);
    return runs;
  }();

  for (int count = 0, position = 0;; ++count) {
    const int window = min(format::kMaxPacketYield, size - position);
    const std::uint64_t others = find_others(bytes + position, book.run_value);
    std::uint64_t packet = 0;
    int bits = 0;
    const auto append = [&](Code code) {
      if (bits + code.length > kPacketBits) {
        packet |= kOnes << bits;
        return false;
      }
      packet |= std::uint64_t{code.bits} << bits;
      bits += code.length;
      return true;
    };

    int taken = 0;
    while (taken < window) {
      if ((others >> taken & 1) != 0) {
        if (!append(book.codes[bytes[position + taken]])) break;
        ++taken;
        continue;
      }
      const int run = min(__builtin_ctzll(others >> taken | 1 << kLongestRun), window - taken);
      const bool is_long =
          run == kLongestRun && bits + kRuns.codes[kLongestRun].length <= kPacketBits;
      const int length = is_long ? kLongestRun : min(run, kLongestShortRun);
      if (!append(kRuns.codes[length])) break;
      taken += length;
    }
    position += taken;

    const bool is_last = position == size && append(format::kEndMark);
    packets[count] = packet;
    if (is_last) return length_in_bytes(count, bits);
  }
}

}  // namespace
}  // namespace linsparse::kernels
