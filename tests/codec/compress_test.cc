#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "codec/dictionary.h"
#include "format/streams.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

std::uint32_t crc32(Bytes bytes) {
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

using Compress = EachKernelSet;
ON_EACH_KERNEL_SET(Compress);

TEST_P(Compress, GivesTheVendorsKnownAnswersAtAnyThreadCount) {
  const struct {
    Index n, k;
    std::uint64_t zero_percent;
    Mode mode;
    std::uint32_t dense_crc, weight_size, weight_crc, index_crc;
  } answers[] = {
      {128, 320, 0, Mode::low, 0x4D92C00E, 23296, 0x24FD8EAC, 0x12A90803},
      {192, 576, 0, Mode::low, 0x138ECB20, 84224, 0xC9EAE2E3, 0x326817DA},
      {300, 257, 60, Mode::low, 0xE369862B, 39552, 0xBF056AE7, 0xAD7F0DD7},
      {64, 64, 0, Mode::low, 0x6FD93951, 2560, 0x788F1EA9, 0x15C50A4A},
      {256, 512, 95, Mode::high, 0x5E0DE85E, 19456, 0xC8A872EF, 0xE61E4C37},
      {1024, 1024, 0, Mode::low, 0xC40992D9, 594816, 0x8D0BD5F3, 0x6AA50956},
  };
  for (const auto& answer : answers) {
    SplitMix64 random(1);
    std::vector<std::int8_t> dense(answer.n * answer.k);
    for (std::int8_t& value : dense) {
      const std::uint64_t h = random();
      const std::uint64_t bell = (h >> 16) % 5 + (h >> 24) % 5 + (h >> 32) % 5 - 6;
      const bool is_zero = (h >> 40) % 100 < answer.zero_percent;
      value = static_cast<std::int8_t>(h % 100 == 0 ? h >> 8 : is_zero ? 0 : bell);
    }
    ASSERT_EQ(crc32(dense), answer.dense_crc);
    for (const int threads : {1, 7}) {
      const Compressed compressed =
          compress({dense.data(), answer.n, answer.k}, answer.mode, options(threads));
      EXPECT_EQ(compressed.weight.size(), answer.weight_size);
      EXPECT_EQ(crc32(compressed.weight), answer.weight_crc);
      EXPECT_EQ(crc32(compressed.index), answer.index_crc);
    }
  }
}

/// A low-sparse stream's packets, one code at a time, as docs/format.md tells it.
std::vector<std::uint64_t> plain_packets(const std::vector<std::uint8_t>& bytes,
                                         const std::vector<std::uint8_t>& dictionary) {
  std::vector<std::uint64_t> packets(1);
  int used = 0;
  const auto append = [&](format::Code code) {
    if (used + code.length > 64) {
      packets.back() |= ~std::uint64_t{0} << std::exchange(used, 0);
      packets.push_back(0);
    }
    packets.back() |= std::uint64_t{code.bits} << used;
    used += code.length;
  };
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto entry =
        int(std::find(dictionary.begin(), dictionary.end(), bytes[i]) - dictionary.begin());
    const bool is_pair = entry == 0 && i + 1 < bytes.size() && bytes[i + 1] == bytes[i];
    append(entry == 36 ? format::literal_code(bytes[i])
                       : format::slot_code(entry == 0 ? int{is_pair} : entry + 1));
    i += is_pair ? 1 : 0;
  }
  append(format::kEndMark);
  return packets;
}

// Bursts of wide values make eight codes longer than a packet, in a block that is still coded.
TEST_P(Compress, CutsPacketsAsAPlainEncoderDoes) {
  SplitMix64 random(1);
  for (int round = 0; round < 40; ++round) {
    const Index k = 32 * random.between(4, 8);
    const std::int64_t centre = random.between(-128, 127);
    Int8Matrix dense(48, k);
    std::int64_t spread = 0;
    for (std::int8_t& value : Span<std::int8_t>(dense.data(), dense.size())) {
      if (random() % 12 == 0) spread = random() % 8 == 0 ? 127 : random.between(0, round / 4);
      value = static_cast<std::int8_t>(centre + random.between(-spread, spread));
    }
    const Compressed compressed = compress(dense, Mode::low, options());
    ASSERT_TRUE(read_index_entry(compressed.index, 0).coded);
    const auto stored = [&](int i) { return &compressed.weight.at(format::stored_offset(i)); };

    std::vector<std::uint8_t> dictionary(36);
    for (int i = 0; i < 36; ++i) dictionary[i] = *stored(i < 2 ? i + 2 : i + 4);
    std::vector<std::uint8_t> first_stream;
    for (Index byte = 0; byte < dense.size(); byte += byte % 64 == 63 ? 193 : 1) {
      first_stream.push_back(dense(byte / 32 % 48, byte / 32 / 48 * 32 + byte % 32));
    }
    const std::vector<std::uint64_t> expected = plain_packets(first_stream, dictionary);
    std::vector<std::uint64_t> packets(expected.size());
    for (int i = 0; i < int(packets.size()); ++i) std::memcpy(&packets[i], stored(40 + 8 * i), 8);
    EXPECT_EQ(packets, expected) << round;
  }
}

TEST_P(Compress, TakesAnyStrides) {
  const Int8Matrix dense = random_matrix(150, 300, Distribution::bell, 1);
  const Int8Matrix transposed = dense.transpose();
  EXPECT_EQ(compress(transposed.transpose(), Mode::low, options()).weight, compress(dense).weight);
  EXPECT_EQ(compress(dense.block(3, 5, 140, 270)).weight,
            compress(Int8Matrix(dense.block(3, 5, 140, 270))).weight);
}

TEST_P(Compress, StoresFullRangeBlocksRaw) {
  const Compressed compressed =
      compress(random_matrix(128, 256, Distribution::uniform, 1), Mode::low, options());
  const IndexEntry entry = read_index_entry(compressed.index, 0);
  EXPECT_FALSE(entry.coded);
  EXPECT_EQ(entry.length, 128 * 256);
}

#ifdef __GLIBCXX__

std::array<int, 256> sorted_by_std(const codec::Histogram& counts) {
  std::array<int, 256> values;
  std::iota(values.begin(), values.end(), 0);
  std::sort(values.begin(), values.end(), [&](int a, int b) { return counts[a] > counts[b]; });
  return values;
}

void expect_order_of_std_sort(const codec::Histogram& counts) {
  const format::Dictionary dictionary = codec::most_frequent(counts);
  EXPECT_TRUE(std::equal(dictionary.begin(), dictionary.end(), sorted_by_std(counts).begin()));
}

TEST(Dictionary, BreaksTiesAsLibstdcxxDoes) {
  SplitMix64 random(1);
  for (int round = 0; round < 500; ++round) {
    codec::Histogram counts;
    for (auto& count : counts)
      count = random() % 4 < round % 4U ? 0 : random.between(0, round / 10);
    expect_order_of_std_sort(counts);
  }
}

// Counts that are fixed only as the sort compares them, each time so that its pivot is the worst
// (McIlroy's adversary), drive it to its heapsort. The values still undecided by then tie.
TEST(Dictionary, BreaksTiesAsLibstdcxxDoesInItsHeapsort) {
  SplitMix64 random(1);
  constexpr std::uint32_t kUndecided = 1000;
  codec::Histogram worst;
  worst.fill(kUndecided);
  std::array<int, 256> values;
  std::iota(values.begin(), values.end(), 0);
  std::uint32_t decided = 0;
  int candidate = 0;
  std::sort(values.begin(), values.end(), [&](int a, int b) {
    if (worst[a] == kUndecided && worst[b] == kUndecided) worst[a == candidate ? a : b] = decided++;
    if (worst[a] == kUndecided || worst[b] == kUndecided)
      candidate = worst[a] == kUndecided ? a : b;
    return worst[a] > worst[b];
  });
  for (int round = 0; round < 100; ++round) {
    codec::Histogram counts = worst;
    for (auto& count : counts) count = count < 40 ? count : 40 + random.between(0, round / 4);
    expect_order_of_std_sort(counts);
  }
}

#endif

}  // namespace
}  // namespace linsparse::test
