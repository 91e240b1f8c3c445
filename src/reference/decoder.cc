// The plain decoder. It follows docs/format.md section by section, one code at a time.
#include <algorithm>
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

struct Packet {
  std::uint64_t bits = 0;  // In reading order: the first is the most significant.
  int used = 0;

  /// The next `count` bits as a number, first bit most significant; −1 if they pass bit 63.
  int peek(int count) const {
    if (used + count > 64) return -1;
    return static_cast<int>(bits << used >> (64 - count));
  }
};

struct Symbol {
  int bits = 0;  // 0 if no code fits in the rest of the packet.
  int slot = -1;
  int literal = -1;
};

Symbol next_symbol(const Packet& packet) {
  if (const int code = packet.peek(3); code >= 0 && code <= 4) return {3, code};
  if (const int code = packet.peek(6); code >= 40 && code <= 57) return {6, 5 + code - 40};
  if (const int code = packet.peek(9); code >= 464 && code <= 479) return {9, 23 + code - 464};
  if (const int code = packet.peek(12); code >= 0xF00) return {12, -1, code - 0xF00};
  return {};
}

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

  std::size_t position = 40;
  const auto next_packet = [&] {
    require(position + 8 <= coded.size(), "no more stored bytes");
    Packet packet;
    for (int byte = 0; byte < 8; ++byte, ++position) {
      for (int bit = 0; bit < 8; ++bit)
        packet.bits = packet.bits * 2 + (coded[position] >> bit & 1);
    }
    return packet;
  };

  ByteString decoded;
  Packet packet;
  while (decoded.size() < size) {
    packet = next_packet();
    for (std::size_t yielded = 0; yielded < 64 && decoded.size() < size;) {
      const Symbol symbol = next_symbol(packet);
      if (symbol.bits == 0) break;
      packet.used += symbol.bits;
      require(symbol.slot != 38, "early end mark");
      require(symbol.slot != 37 || !low_sparse, "invalid slot");
      const Run run = symbol.literal >= 0 ? Run{static_cast<std::uint8_t>(symbol.literal), 1}
                      : low_sparse        ? low_sparse_slot(symbol.slot, d)
                                          : high_sparse_slot(symbol.slot, d);
      for (std::size_t i = 0; i < run.count; ++i) decoded.push_back(run.value);
      yielded += run.count;
      require(decoded.size() <= size, "a run passes the stream's end");
      require(yielded <= 64, "a run passes the packet's 64 bytes");
    }
  }
  if (packet.peek(9) < 0) packet = next_packet();
  require(packet.peek(9) == 479, "no end mark");

  std::uint8_t xor_of[2] = {0, 0};
  for (std::size_t i = 0; i < size; ++i) xor_of[i % 2] ^= decoded[i];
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
  for (Index i = 0; i < length; ++i) streams[i / 32 % 4].push_back(compressed.weight[offset + i]);
  for (int s = 0; coded && s < 4; ++s) {
    streams[s] = decode_stream(streams[s], size / 4, {"", "weight", block, text("stream {}", s)});
  }

  ByteString bytes(size);
  for (Index i = 0; i < size; ++i) {
    const Index piece = i / 64;
    bytes[i] = streams[piece % 4][piece / 4 * 64 + i % 64];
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

  threads = thread_count(threads, blocks, 10.0 * static_cast<double>(n * k));
  parallel_for(blocks, threads, [&](Index block, int /*worker*/) {
    const Index j = block / across;
    const Index i = block % across;
    const Index first_row = std::min(128 * j + 128, padded_n) - rows;
    const Index cols = std::min(256 * i + 256, padded_k) - 256 * i;
    const ByteString bytes = decode_block(compressed, block, rows * cols);
    for (Index r = 0; r < rows; ++r) {
      for (Index c = 0; c < cols; ++c) {
        const Index row = first_row + r;
        const Index col = 256 * i + c;
        const bool repeated = row < 128 * j;
        if (repeated || row >= n || col >= k) continue;
        dense(row, col) = static_cast<std::int8_t>(bytes[c / 32 * 32 * rows + 32 * r + c % 32]);
      }
    }
  });
}

}  // namespace linsparse::reference
