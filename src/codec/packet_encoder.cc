#include "codec/packet_encoder.h"

#include <algorithm>
#include <utility>

#include "support/arithmetic.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace linsparse::codec {
namespace {

using namespace format;

using Bytes16 = std::uint8_t __attribute__((vector_size(16)));
using Words2 = std::uint64_t __attribute__((vector_size(16)));

constexpr std::uint64_t kOnes = ~std::uint64_t{0};

/// Bit i tells whether byte i, of 64, equals `value`.
std::uint64_t find_value(const std::uint8_t* bytes, std::uint8_t value) {
  std::uint64_t found = 0;
  for (int i = 0; i < 64; i += 16) {
    const auto equal = read_word<Bytes16>(bytes + i) == value;
#ifdef __SSE2__
    found |= static_cast<std::uint64_t>(_mm_movemask_epi8(__m128i(equal))) << i;
#else
    constexpr std::uint64_t kGatherFlags = 0x0102040810204080;
    const Words2 flags = Words2(equal & 1);
    found |= (flags[0] * kGatherFlags >> 56 | flags[1] * kGatherFlags >> 56 << 8) << i;
#endif
  }
  return found;
}

/// A byte of 0 or 1 for each bit of the index.
constexpr auto kSpreadBits = [] {
  std::array<std::uint64_t, 256> spread{};
  for (std::uint64_t bits = 0; bits < 256; ++bits) {
    for (int bit = 0; bit < 8; ++bit) spread[bits] |= (bits >> bit & 1) << 8 * bit;
  }
  return spread;
}();

/// Set on a code's first digit.
constexpr std::uint64_t kStartFlag = 0x80;

constexpr std::uint64_t spell(Code code) {
  const std::uint64_t digits = code.length / kDigitBits;
  std::uint64_t spelling = digits << 32 | kStartFlag;
  for (std::uint64_t i = 0; i < digits; ++i)
    spelling |= (code.bits >> kDigitBits * i & 7U) << 8 * i;
  return spelling;
}

/// The 24 bits of 8 digits, in each half.
Words2 pack_16_digits(const std::uint8_t* digits) {
  using Lanes16 = std::uint16_t __attribute__((vector_size(16)));
  // The multiplication leaves first + 8 · second in each pair's upper byte.
  const auto pairs = Words2((read_word<Lanes16>(digits) & 0x0707) * 0x0108 >> 8);
  const Words2 quads = (pairs | pairs >> 10) & 0x00000FFF00000FFF;
  return (quads | quads >> 20) & 0xFFFFFF;
}

/// The first 64 bits of the digits from here on.
std::uint64_t pack_digits(const std::uint8_t* digits) {
  const Words2 first = pack_16_digits(digits);
  return first[0] | first[1] << 24 | pack_16_digits(digits + 16)[0] << 48;
}

/// Sets `marks[i]` to 1 where byte i opens a pair of `value`s, and to 0 elsewhere.
void mark_pairs(const std::uint8_t* bytes, int size, std::uint8_t value, std::uint8_t* marks) {
  constexpr std::uint64_t kEvenBits = 0x5555555555555555;
  std::uint64_t open_pair = 0;
  for (int first = 0; first < size; first += 64) {
    // Runs pair up from their start. Adding a run's lowest bit to it clears the whole run, which
    // tells the runs that start on even bits from those that start on odd ones.
    const std::uint64_t runs = find_value(bytes + first, value) & ~open_pair;
    const std::uint64_t even_runs = runs & ~(runs + (runs & ~(runs << 1) & kEvenBits));
    const std::uint64_t goes_on = first + 64 < size && bytes[first + 64] == value ? 1 : 0;
    const std::uint64_t openers = runs & ~(even_runs ^ kEvenBits) & (runs >> 1 | goes_on << 63);
    open_pair = openers >> 63;
    for (int i = 0; i < 64; i += 8) write_word(marks + first + i, kSpreadBits[openers >> i & 0xFF]);
  }
}

int length_in_bytes(int whole_packets, int last_bits) {
  return whole_packets * kPacketBytes + (last_bits + 7) / 8;
}

}  // namespace

CodeBook make_code_book(const Dictionary& dictionary, const StreamMode& mode) {
  static constexpr CodeBook kLiterals = [] {
    CodeBook literals{};
    for (int value = 0; value < 256; ++value) literals[value] = literal_code(value);
    return literals;
  }();
  CodeBook codes = kLiterals;
  for (int slot = 0; slot < kSlots; ++slot) {
    if (mode.slots[slot].count == 1) codes[dictionary[mode.slots[slot].entry]] = slot_code(slot);
  }
  return codes;
}

// In low-sparse mode, a packet never fills its 64-byte window, and a pair's code is as short as a
// single byte's. So the codes do not depend on where packets end, and the work falls into two
// passes with no unpredictable branch: spell every code, then cut the digits into packets.

LowSparseEncoder::LowSparseEncoder(const CodeBook& codes, std::uint8_t run_value)
    : run_value_(run_value) {
  for (int value = 0; value < 256; ++value) spellings_[value] = spell(codes[value]);
  spellings_[256 + run_value] = 0;
  spellings_[512 + run_value] = spell(slot_code(1));
}

int LowSparseEncoder::write_digits(const std::uint8_t* bytes, int size,
                                   std::uint8_t* const digits) const {
  std::uint8_t marks[1 + kMaxStreamBytes];
  marks[0] = 0;
  mark_pairs(bytes, size, run_value_, marks + 1);

  // Spellings are loaded a few ahead of the stores, whose addresses would otherwise hold the loads
  // up where speculative store bypass is disabled.
  constexpr int kAhead = 8;
  std::uint16_t symbols[kMaxStreamBytes + kAhead];
  for (int i = 0; i < size; ++i) {
    const auto role = static_cast<std::uint8_t>(marks[i + 1] + 2 * marks[i]);
    symbols[i] = static_cast<std::uint16_t>(bytes[i] | role << 8);
  }
  std::fill_n(symbols + size, kAhead, 0);
  std::uint64_t ahead[kAhead];
  for (int i = 0; i < kAhead; ++i) ahead[i] = spellings_[symbols[i]];

  std::uint8_t* end = digits;
  const auto append = [&](std::uint64_t spelling) {
    write_word(end, static_cast<std::uint32_t>(spelling));
    end += spelling >> 32;
  };
  for (const std::uint16_t* next = symbols + kAhead; next <= symbols + size; next += kAhead) {
    for (int i = 0; i < kAhead; ++i) append(std::exchange(ahead[i], spellings_[next[i]]));
  }
  append(spell(kEndMark));
  return static_cast<int>(end - digits);
}

int LowSparseEncoder::encode(const std::uint8_t* bytes, int size, std::uint64_t* packets) const {
  constexpr int kMostDigits = kLongestCode / kDigitBits;
  constexpr int kPadding = 32;
  std::uint8_t digits[kMostDigits * (kMaxStreamBytes + 1) + kPadding];
  const int digit_count = write_digits(bytes, size, digits);
  std::memset(digits + digit_count, 0, kPadding);

  int count = 0;
  const std::uint8_t* next = digits;
  for (const std::uint8_t* const end = digits + digit_count; end - next > kPacketDigits;) {
    // The next packet opens with the last code that starts at or before digit 21.
    constexpr int kFewest = kPacketDigits + 1 - kMostDigits;
    const std::uint32_t starts = read_word<std::uint32_t>(next + kFewest) & 0x80808080;
    const unsigned taken = kPacketDigits - __builtin_ctz(__builtin_bswap32(starts)) / 8U;
    packets[count++] = pack_digits(next) | kOnes << taken * kDigitBits;
    next += taken;
  }
  packets[count] = pack_digits(next);
  return length_in_bytes(count, static_cast<int>(digits + digit_count - next) * kDigitBits);
}

int HighSparseEncoder::encode(const std::uint8_t* bytes, int size, std::uint64_t* packets) const {
  constexpr int kLongRunSlot = 5;
  constexpr int kLongestShortRun = 4;
  constexpr Code kLongRun = slot_code(kLongRunSlot);
  constexpr Code kShortRuns[] = {{}, slot_code(0), slot_code(1), slot_code(2), slot_code(3)};

  for (int count = 0, position = 0;; ++count) {
    const int window = std::min(kMaxPacketYield, size - position);
    const std::uint64_t others = ~find_value(bytes + position, run_value_);
    std::uint64_t packet = 0;
    int bits = 0;
    const auto append = [&](Code code) {
      const bool fits = bits + code.length <= kPacketBits;
      packet |= (fits ? code.bits : kOnes) << bits;
      bits += fits ? code.length : 0;
      return fits;
    };

    int taken = 0;
    while (taken < window) {
      if ((others >> taken & 1) != 0) {
        if (!append(codes_[bytes[position + taken]])) break;
        ++taken;
        continue;
      }
      const int run = std::min(__builtin_ctzll(others >> taken | 1 << kLongestRun), window - taken);
      const bool is_long = run == kLongestRun && bits + kLongRun.length <= kPacketBits;
      const int length = is_long ? kLongestRun : std::min(run, kLongestShortRun);
      if (!append(is_long ? kLongRun : kShortRuns[length])) break;
      taken += length;
    }
    position += taken;

    const bool is_last = position == size && append(kEndMark);
    packets[count] = packet;
    if (is_last) return length_in_bytes(count, bits);
  }
}

}  // namespace linsparse::codec
