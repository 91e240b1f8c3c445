// Every kernel set and the reference agree on a weight and its index: on the bytes, or on the fault
// and its block.
//
// Random bytes almost never pass a stream's checks, so the input is a script for an assembler. It
// writes any sequence of codes, also those that no encoder would, with the right XORs and end
// mark. Then the script may damage the result.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>

#include "decoders.h"
#include "linsparse/generate.h"
#include "support/arithmetic.h"

using namespace linsparse;

namespace {

using ByteString = std::vector<std::uint8_t>;

constexpr int kEndSlot = 38;
constexpr int kLiteral = 39;

class StreamAssembler {
 public:
  StreamAssembler(bool high, Index size, SplitMix64& random)
      : high_(high), size_(size), random_(random) {
    for (auto& byte : header_) byte = static_cast<std::uint8_t>(random_());
    header_[0] = high ? 0x88 : 0xA8;
    header_[1] = static_cast<std::uint8_t>(size / 128);
    header_[4] = header_[5] = 0;
  }

  bool full() const { return yielded_ >= size_; }

  bool is_legal(int slot) const {
    const Index count = run_length(slot);
    return slot != kEndSlot && (high_ || slot != 37) && yielded_ + count <= size_ &&
           packet_yield_ + count <= 64;
  }

  void add(int slot) {
    const auto literal = static_cast<std::uint8_t>(random_());
    if (packet_yield_ >= 64) next_packet();
    put(slot, literal);
    for (Index i = 0; i < run_length(slot); ++i) {
      header_[yielded_++ % 2 == 0 ? 5 : 4] ^= slot == kLiteral ? literal : value(slot);
    }
    packet_yield_ += run_length(slot);
  }

  ByteString finish() {
    if (used_ + 9 > 64) next_packet();
    put(kEndSlot, 0);
    next_packet();
    packets_.insert(packets_.begin(), header_.begin(), header_.end());
    return packets_;
  }

 private:
  Index run_length(int slot) const {
    return slot <= (high_ ? 3 : 1) ? slot + 1 : high_ && slot == 5 ? 9 : 1;
  }
  std::uint8_t value(int slot) const {
    if (high_) return header_[6 + (slot == 4 ? 1 : slot <= 5 ? 0 : std::min(slot, 37) - 4)];
    return slot <= 1 ? header_[2] : slot == 2 ? header_[3] : header_[3 + std::min(slot, 36)];
  }

  // A code that does not fit leaves its first bits as padding, and starts again in a new packet.
  void put(int slot, int literal) {
    const auto [code, bits] = slot == kLiteral ? std::pair(0xF00 + literal, 12)
                              : slot <= 4      ? std::pair(slot, 3)
                              : slot <= 22     ? std::pair(40 + slot - 5, 6)
                                               : std::pair(464 + slot - 23, 9);
    const bool fits = used_ + bits <= 64;
    for (int bit = bits - 1; bit >= 0 && used_ < 64; --bit) {
      packet_ |= std::uint64_t(code >> bit & 1) << used_++;
    }
    if (fits) return;
    next_packet();
    put(slot, literal);
  }

  // Bits that a reader must ignore are noise.
  void next_packet() {
    if (used_ < 64) packet_ |= random_() << used_;
    packets_.resize(packets_.size() + 8);
    write_word(&packets_[packets_.size() - 8], packet_);
    packet_ = used_ = packet_yield_ = 0;
  }

  bool high_;
  Index size_;
  SplitMix64& random_;
  std::array<std::uint8_t, 40> header_{};
  ByteString packets_;
  std::uint64_t packet_ = 0;
  int used_ = 0;
  Index packet_yield_ = 0;
  Index yielded_ = 0;
};

// The script's slots repeat until the stream is full. From `reckless_from` on, illegal ones stay.
ByteString assemble_stream(FuzzedDataProvider& input, Index size, SplitMix64& random) {
  StreamAssembler stream(input.ConsumeBool(), size, random);
  const bool shuffled = input.ConsumeBool();
  const bool reckless = input.ConsumeIntegral<std::uint8_t>() >= 240;
  const Index reckless_from = reckless ? input.ConsumeIntegralInRange<Index>(0, size) : size;
  ByteString script = input.ConsumeBytes<std::uint8_t>(input.ConsumeIntegralInRange(1, 48));
  if (script.empty()) script = {0, 1, 2, 3, 4, 5, 23, kLiteral};
  for (Index i = 0; !stream.full(); ++i) {
    const int slot = script[(shuffled ? random() : i) % script.size()] % (kLiteral + 1);
    stream.add(i >= reckless_from || stream.is_legal(slot) ? slot : 0);
  }
  return stream.finish();
}

void append_block(FuzzedDataProvider& input, Index size, SplitMix64& random, ByteString& weight,
                  ByteString& index) {
  const bool coded = input.ConsumeIntegral<std::uint8_t>() < 224;
  std::array<ByteString, 4> streams;
  Index length = coded ? 0 : size / 4;
  for (ByteString& stream : streams) {
    if (coded) stream = assemble_stream(input, size / 4, random);
    length = std::max(length, round_up(static_cast<Index>(stream.size()), 32));
  }
  if (coded)
    length = std::clamp<Index>(length + 32 * input.PickValueInArray({0, 0, 1, -1}), 32, 511 * 32);

  index.resize(index.size() + 8);
  write_word<std::uint64_t>(&index[index.size() - 8],
                            weight.size() / 128 << 32 | (coded ? 0x8000 : 0) | length / 32);
  for (Index i = 0; i < 4 * length; ++i) {
    const ByteString& stream = streams[i / 32 % 4];
    const std::size_t position = i / 128 * 32 + i % 32;
    weight.push_back(position < stream.size() ? stream[position]
                                              : static_cast<std::uint8_t>(random()));
  }
}

struct Damage {
  int kind;
  std::uint32_t place;
  std::uint8_t mask;

  void apply(ByteString& weight, ByteString& index) const {
    ByteString& target = kind % 2 == 0 ? weight : index;
    if (target.empty()) return;
    if (kind >= 6) return target.resize(target.size() - 1 - mask % target.size());
    target[place % target.size()] ^= mask;
    // The same flip two bytes on often cancels in the XOR.
    if (kind >= 4) target[(std::size_t{place} + 2) % target.size()] ^= mask;
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const auto [n, k] = fuzz::consume_shape(input);
  SplitMix64 random(input.ConsumeIntegral<std::uint16_t>());
  std::vector<Damage> damages(input.ConsumeIntegralInRange(0, 3));
  for (Damage& damage : damages) {
    damage = {input.ConsumeIntegralInRange(0, 7), input.ConsumeIntegral<std::uint32_t>(),
              input.ConsumeIntegral<std::uint8_t>()};
  }

  ByteString weight;
  ByteString index;
  for (Index block = 0; block < block_count(n, k); ++block) {
    const BlockExtent extent = block_extent(n, k, block);
    append_block(input, extent.rows * extent.cols, random, weight, index);
  }
  for (const Damage& damage : damages) damage.apply(weight, index);
  // Copies have no spare capacity to hide an overrun.
  fuzz::agreed_verdict({ByteString(weight), ByteString(index), n, k});
  return 0;
}
