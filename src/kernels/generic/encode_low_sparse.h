// Encoding a low-sparse stream. Here a packet never fills its 64-byte window, and a pair's code is
// as short as a single byte's. So the codes do not depend on where packets end: they are looked up
// and joined in vectors, and cut into packets afterwards.
#pragma once

#include "kernels/generic/encode.h"

namespace linsparse::kernels {
namespace {

/// A code's 12 bits at most, below its length.
using Entry = std::uint16_t;
constexpr int kLengthShift = format::kLongestCode;
constexpr Entry kCodeMask = (1 << kLengthShift) - 1;
constexpr Entry entry_of(Code code) { return code.bits | code.length << kLengthShift; }

/// A pair's first byte takes this code, which is as long as a single's, and its second an empty
/// one.
static_assert(format::run_code(format::kLowSparse, 1).bits == 0);
constexpr std::uint8_t kPairBits = format::run_code(format::kLowSparse, 2).bits;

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

/// Codes back to back, in fewer than 64 bits. `Word` is one word, or a vector of them.
template <class Word>
struct Joined {
  Word bits;
  Word starts;  ///< Bit 63 − i is set if a code starts at bit i.
  Word length;
};

constexpr std::uint64_t kFirstStart = std::uint64_t{1} << 63;

template <class Word>
LINSPARSE_INLINE Joined<Word> operator+(Joined<Word> a, Joined<Word> b) {
  return {a.bits | b.bits << a.length, a.starts | b.starts >> a.length, a.length + b.length};
}

LINSPARSE_INLINE Joined<U64> join_fours(U16 entries) {
  const U32 first_length = U32(entries >> kLengthShift) & 0xFFFF;
  const U32 codes = U32(entries & kCodeMask);
  const U64 bits = U64((codes & 0xFFFF) | codes >> 16 << first_length);
  const U64 starts = U64((U32{} + 0x8000'0000) >> first_length | 0x8000'0000);
  const U64 lengths = U64(first_length + (U32(entries) >> (16 + kLengthShift)));
  constexpr std::uint64_t kLow = 0xFFFF'FFFF;
  return Joined<U64>{bits & kLow, starts << 32, lengths & kLow} +
         Joined<U64>{bits >> 32, starts & ~kLow, lengths >> 32};
}

/// Fills packets with joined codes, and cuts before the first code that does not fit. No predictor
/// could tell when that happens, so nothing here branches: an open packet is stored every time.
class PacketWriter {
 public:
  explicit PacketWriter(std::uint64_t* packets) : packets_(packets) {}

  LINSPARSE_INLINE void append(Joined<std::uint64_t> codes) {
    // Codes are whole digits, so a packet's last bit is never part of one.
    constexpr std::uint64_t kRoom = kPacketBits - 1;
    const std::uint64_t cut = __builtin_ctzll(codes.starts >> used_) ^ kRoom;
    const std::uint64_t longer = packet_ | codes.bits << used_;
    const std::uint64_t end = used_ + codes.length;
    packets_[count_] = longer | kOnes << cut;
    const auto if_full = static_cast<std::uint64_t>(static_cast<std::int64_t>(kRoom - end) >> 63);
    count_ -= if_full;
    packet_ = (longer & ~if_full) | (codes.bits & if_full) >> (cut - used_);
    used_ = end - (cut & if_full);
  }

  int finish() {
    append({format::kEndMark.bits, kFirstStart, format::kEndMark.length});
    packets_[count_] = packet_;
    return length_in_bytes(count_, used_);
  }

 private:
  std::uint64_t* packets_;
  std::uint64_t count_ = 0;
  std::uint64_t packet_ = 0;
  std::uint64_t used_ = 0;
};

/// Three passes over each chunk: look up the codes, join them, cut packets. A `Table` is made from
/// the code book, and its `look_up(line, pairs, entries)` gives the entries of 64 bytes.
template <class Table>
int encode_low_sparse(const std::uint8_t* bytes, int size, const CodeBook& book, Rows upcoming,
                      std::uint64_t* packets) {
  constexpr int kChunk = 1024;
  constexpr int kEntryLanes = kVectorBytes / sizeof(Entry);
  const Table table(book);

  RowPrefetcher prefetcher(upcoming, (size + kChunk - 1) / kChunk);
  PairFinder pairs;
  PacketWriter writer(packets);
  for (const std::uint8_t* const end = bytes + size; bytes < end; bytes += kChunk) {
    const std::size_t count = min<std::size_t>(kChunk, end - bytes);
    alignas(64) Entry entries[kChunk];
    for (std::size_t line = 0; line < count; line += 64) {
      pairs.advance(find_others(bytes + line, book.run_value),
                    (bytes + line + 64 < end) & (bytes[line + 64] == book.run_value));
      table.look_up(bytes + line, pairs, entries + line);
    }

    alignas(64) Joined<std::uint64_t[kChunk / 4]> fours;
    for (std::size_t i = 0; i < count; i += kEntryLanes) {
      const Joined<U64> joined = join_fours(load<U16>(entries + i));
      store(fours.bits + i / 4, joined.bits);
      store(fours.starts + i / 4, joined.starts);
      store(fours.length + i / 4, joined.length);
    }

    prefetcher.advance();
    const auto four = [&](std::size_t i) {
      return Joined<std::uint64_t>{fours.bits[i], fours.starts[i], fours.length[i]};
    };
    for (std::size_t i = 0; i < count / 4; i += 2) {
      if (__builtin_expect(four(i).length + four(i + 1).length < kPacketBits, 1)) {
        writer.append(four(i) + four(i + 1));
      } else {
        writer.append(four(i));
        writer.append(four(i + 1));
      }
    }
  }
  return writer.finish();
}

}  // namespace
}  // namespace linsparse::kernels
