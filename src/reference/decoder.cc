// The plain decoder. It follows docs/format.md section by section, one code at a time.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "linsparse/blocks.h"
#include "linsparse/reference.h"
#include "support/parallel.h"
#include "support/text.h"

namespace linsparse::reference {
namespace {

using ByteString = std::vector<std::uint8_t>;

// Coded streams.

constexpr int kEndMark = 38;
constexpr int kLiteral = 39;  // Here the literal byte b counts as slot 39 + b.
constexpr int kLongestRun = 9;

struct Symbol {
  std::uint16_t bits;
  std::uint16_t slot;
};

/// The code that these 12 bits start with, first bit most significant.
constexpr Symbol first_symbol(int bits) {
  const auto symbol = [](int length, int slot) {
    return Symbol{static_cast<std::uint16_t>(length), static_cast<std::uint16_t>(slot)};
  };
  if (const int code = bits >> 9; code <= 4) return symbol(3, code);
  if (const int code = bits >> 6; code <= 57) return symbol(6, 5 + code - 40);
  if (const int code = bits >> 3; code <= 479) return symbol(9, 23 + code - 464);
  return symbol(12, kLiteral + bits - 0xF00);
}

/// The same by a packet's next 12 bits, whose first is the lowest. Looking up saves the branches.
constexpr auto kSymbols = [] {
  std::array<Symbol, 4096> symbols{};
  for (int next = 0; next < 4096; ++next) {
    int reversed = 0;
    for (int bit = 0; bit < 12; ++bit) reversed = reversed * 2 + (next >> bit & 1);
    symbols[next] = first_symbol(reversed);
  }
  return symbols;
}();

struct Packet {
  std::uint64_t rest = 0;
  int bits_left = 64;

  Symbol peek() const { return kSymbols[rest & 0xFFF]; }
  void skip(int bits) {
    rest >>= bits;
    bits_left -= bits;
  }
};

struct Run {
  std::uint8_t value;
  std::size_t count;
};

Run low_sparse_slot(int slot, const ByteString& d) {
  if (slot == 0) return {d[0], 1};
  if (slot == 1) return {d[0], 2};
  return {d[slot - 1], 1};
}

Run high_sparse_slot(int slot, const ByteString& d) {
  if (slot <= 3) return {d[0], static_cast<std::size_t>(slot) + 1};
  if (slot == 4) return {d[1], 1};
  if (slot == 5) return {d[0], 9};
  return {d[slot - 4], 1};
}

ByteString decode_stream(const ByteString& coded, std::size_t size, const Place& place) {
  const auto require = [&](bool holds, const char* fault) {
    if (!holds) fail_at(place, Status::corrupt_weight, "{}", fault);
  };
  require(coded.size() >= 40, "no more stored bytes");
  require(coded[0] == 0xA8 || coded[0] == 0x88, "unknown mode");
  require(coded[1] == size / 128, "wrong stream size");
  const bool low_sparse = coded[0] == 0xA8;
  ByteString d(coded.begin() + 6, coded.begin() + 40);
  if (low_sparse) d.insert(d.begin(), {coded[2], coded[3]});
  std::array<Run, kLiteral + 256> runs{};
  for (int slot = 0; slot < (low_sparse ? 37 : 38); ++slot) {
    runs[slot] = low_sparse ? low_sparse_slot(slot, d) : high_sparse_slot(slot, d);
  }
  for (int byte = 0; byte < 256; ++byte)
    runs[kLiteral + byte] = {static_cast<std::uint8_t>(byte), 1};

  std::size_t position = 40;
  const auto next_packet = [&] {
    require(position + 8 <= coded.size(), "no more stored bytes");
    Packet packet;
    for (int byte = 0; byte < 8; ++byte)
      packet.rest |= std::uint64_t{coded[position++]} << 8 * byte;
    return packet;
  };

  ByteString decoded(size + kLongestRun);
  std::size_t count = 0;
  Packet packet;
  while (count < size) {
    packet = next_packet();
    const std::size_t packet_end = count + 64;
    while (count < std::min(size, packet_end) && packet.peek().bits <= packet.bits_left) {
      const Symbol symbol = packet.peek();
      packet.skip(symbol.bits);
      const Run run = runs[symbol.slot];
      require(symbol.slot != kEndMark, "early end mark");
      require(run.count > 0, "invalid slot");
      std::fill_n(&decoded[count], kLongestRun, run.value);  // Later runs overwrite the excess.
      count += run.count;
    }
    require(count <= size, "a run passes the stream's end");
    require(count <= packet_end, "a run passes the packet's 64 bytes");
  }
  if (packet.bits_left < 9) packet = next_packet();
  require(packet.peek().slot == kEndMark, "no end mark");
  decoded.resize(size);

  std::uint8_t xor_of[2] = {0, 0};
  for (std::size_t i = 0; i < size; i += 2) {
    xor_of[0] ^= decoded[i];
    xor_of[1] ^= decoded[i + 1];
  }
  require(xor_of[1] == coded[4] && xor_of[0] == coded[5], "wrong XOR");
  return decoded;
}

// Index and streams.

ByteString decode_block(const CompressedView& compressed, Index block, Index size) {
  const auto require = [&](bool holds, const char* fault) {
    if (!holds) fail_at({"", "index", block}, Status::corrupt_index, "{}", fault);
  };
  std::uint64_t entry = 0;
  for (int byte = 0; byte < 8; ++byte) {
    entry |= std::uint64_t{compressed.index[8 * block + byte]} << 8 * byte;
  }
  const auto field = [&](int first, int last) {
    return static_cast<Index>(entry >> first & ((std::uint64_t{2} << (last - first)) - 1));
  };
  const Index length = field(0, 8) * 128;
  const bool coded = field(15, 15) == 1;
  const Index offset = field(32, 63) * 128;
  require(field(9, 14) == 0 && field(16, 31) == 0, "a reserved bit is set");
  require(length != 0, "a length of 0");
  require(offset + length <= compressed.weight.size(), "it passes the end of weight");
  require(coded || length == size, "wrong raw length");

  ByteString streams[4];
  for (Index piece = 0; piece < length / 32; ++piece) {
    const std::uint8_t* start = &compressed.weight[offset + 32 * piece];
    streams[piece % 4].insert(streams[piece % 4].end(), start, start + 32);
  }
  for (int s = 0; coded && s < 4; ++s) {
    streams[s] = decode_stream(streams[s], size / 4, {"", "weight", block, text("stream {}", s)});
  }

  ByteString bytes(size);
  for (Index piece = 0; piece < size / 64; ++piece) {
    std::copy_n(&streams[piece % 4][piece / 4 * 64], 64, &bytes[piece * 64]);
  }
  return bytes;
}

}  // namespace

// Blocks.

void decompress(const CompressedView& compressed, MatrixView<std::int8_t> dense, int threads) {
  check_index(compressed);
  const Index n = compressed.n;
  const Index k = compressed.k;
  detail::check_shape("dense", dense.rows(), dense.cols(), n, k);
  const Index padded_n = (n + 15) / 16 * 16;
  const Index padded_k = (k + 31) / 32 * 32;
  const Index rows = std::min<Index>(128, padded_n);
  const Index across = (padded_k + 255) / 256;
  const Index blocks = (padded_n + 127) / 128 * across;

  threads = thread_count(threads, blocks, 3.0 * static_cast<double>(n * k));
  parallel_for(blocks, threads, [=](Index block, int /*worker*/) {
    const Index j = block / across;
    const Index i = block % across;
    const Index first_row = std::min(128 * j + 128, padded_n) - rows;
    const Index cols = std::min(256 * i + 256, padded_k) - 256 * i;
    const ByteString bytes = decode_block(compressed, block, rows * cols);
    // Without the rows that the block above already gave, and without padding.
    for (Index row = 128 * j; row < std::min(first_row + rows, n); ++row) {
      for (Index col = 256 * i; col < std::min(256 * i + cols, k); ++col) {
        const std::size_t r = row - first_row;
        const std::size_t c = col - 256 * i;
        dense(row, col) = static_cast<std::int8_t>(bytes[c / 32 * 32 * rows + 32 * r + c % 32]);
      }
    }
  });
}

}  // namespace linsparse::reference
