#include "format/codes.h"
#include "format/streams.h"
#include "support/arithmetic.h"
#include "support/guarded.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

class Decompress : public EachKernelSet {
 protected:
  /// Expects the reference's bytes or its refusal, and returns whether the weight was accepted.
  static bool agrees_with_reference(const Compressed& compressed) {
    const Guarded<std::int8_t> weight(compressed.weight.data(), Index(compressed.weight.size()));
    const Guarded<std::int8_t> index(compressed.index.data(), Index(compressed.index.size()));
    const CompressedView view = {weight, index, compressed.n, compressed.k};
    Int8Matrix expected;
    Int8Matrix actual;
    const auto expected_error = error_of([&] { expected = reference::decompress(view); });
    const auto error = error_of([&] { actual = decompress(view, options()); });
    if (!expected_error) {
      EXPECT_FALSE(error) << error->what();
      EXPECT_TRUE(same_bits(actual, expected));
      return true;
    }
    const std::string message = expected_error->what();
    const std::string place = message.substr(0, message.find(':', message.find("block")));
    EXPECT_TRUE(is_error(error, expected_error->status(), place)) << message;
    const auto scalar_error = error_of([&] { decompress(view, {{}, false, 1, "portable"}); });
    EXPECT_STREQ(error.value().what(), scalar_error.value().what());
    return false;
  }
};
ON_EACH_KERNEL_SET(Decompress);

TEST_P(Decompress, UndoesCompressAtEdgeSizes) {
  std::uint64_t seed = 0;
  for (const Index n : {1, 16, 17, 112, 127, 128, 129, 257}) {
    for (const Index k : {1, 32, 33, 255, 256, 257, 600}) {
      ++seed;
      const Int8Matrix dense = random_matrix(n, k, Distribution(seed % 4), seed);
      const Compressed compressed = compress(dense, Mode(seed % 3 / 2), options());
      const Guarded<std::int8_t> out(n * k);
      decompress(compressed, {out.data(), n, k}, options());
      EXPECT_EQ(std::memcmp(out.data(), dense.data(), n * k), 0) << n << " x " << k;
      EXPECT_TRUE(agrees_with_reference(compressed));
    }
  }
}

TEST_P(Decompress, UndoesCompressForEverySpreadOfValues) {
  SplitMix64 random(1);
  for (const int spread : {0, 1, 3, 12, 20, 30, 45}) {
    for (const int run_percent : {0, 50, 90, 99}) {
      Int8Matrix dense(128, 256);
      for (std::int8_t& value : Span<std::int8_t>(dense.data(), dense.size())) {
        const bool in_run = random.between(0, 99) < run_percent;
        value = static_cast<std::int8_t>(in_run ? 77 : random.between(-spread, spread));
      }
      for (const Mode mode : {Mode::low, Mode::high}) {
        EXPECT_TRUE(same_bits(decompress(compress(dense, mode, options()), options()), dense));
      }
    }
  }
}

TEST_P(Decompress, FillsAColumnMajorMatrix) {
  Int8Matrix dense = random_matrix(200, 300, Distribution::bell, 1);
  dense.leftCols(256) = random_matrix(200, 256, Distribution::uniform, 1);  // For raw blocks too.
  Eigen::Matrix<std::int8_t, Eigen::Dynamic, Eigen::Dynamic> out(200, 300);
  decompress(compress(dense), out, options());
  EXPECT_TRUE(same_bits(Int8Matrix(out), dense));
}

TEST_P(Decompress, GivesOneBlockWithItsPaddingAndRepeatedRows) {
  const Int8Matrix dense = random_matrix(150, 300, Distribution::bell, 1);
  const Compressed compressed = compress(dense);
  const BlockExtent extent = block_extent(150, 300, 3);
  EXPECT_EQ(extent.first_row, 32);
  EXPECT_EQ(extent.repeated_rows, 96);
  EXPECT_EQ(claimed_block_size(compressed.weight, compressed.index, 3), 128 * 64);
  Int8Matrix expected = Int8Matrix::Zero(128, 64);
  expected.topLeftCorner(118, 44) = dense.bottomRightCorner(118, 44);
  EXPECT_TRUE(same_bits(decompress_block(compressed, 3, options()), expected));
  EXPECT_REFUSED(decompress_block(compressed, 4, options()), invalid_param, "expected 0 to 3");
}

TEST_P(Decompress, AgreesWithTheReferenceOnDamagedWeights) {
  SplitMix64 random(1);
  int accepted = 0;
  for (int round = 0; round < 600; ++round) {
    const Int8Matrix dense =
        random_matrix(32, round % 5 == 0 ? 288 : 160, Distribution(round % 3), round);
    Compressed compressed = compress(dense, Mode(round % 2));
    std::vector<std::int8_t>& bytes = round % 10 == 0 ? compressed.index : compressed.weight;
    bytes[random() % bytes.size()] ^= static_cast<std::int8_t>(1 << random() % 8);
    accepted += agrees_with_reference(compressed) ? 1 : 0;
  }
  EXPECT_GT(accepted, 20);
  EXPECT_LT(accepted, 300);
}

/// A stream that no compressor would write: any codes, any padding, and now and then a fault.
std::vector<std::uint8_t> arbitrary_stream(int size, SplitMix64& random) {
  using namespace format;
  const StreamMode& mode = random() % 2 == 0 ? kLowSparse : kHighSparse;
  std::vector<std::uint8_t> stream(kHeaderBytes);
  for (std::uint8_t& byte : stream) byte = static_cast<std::uint8_t>(random());
  stream[kTagPosition] = mode.tag;
  stream[kSizePosition] = static_cast<std::uint8_t>(size / kHeaderSizeUnit);
  stream[kOddXorPosition] = stream[kEvenXorPosition] = 0;

  const int common_slots = random() % 2 == 0 ? 6 : kSlots;
  for (int yielded = 0;;) {
    const int limit = std::min(size, yielded + kMaxPacketYield);
    std::uint64_t packet = random();
    int bits = 0;
    const auto append = [&](Code code) {
      packet &= ~(((std::uint64_t{1} << code.length) - 1) << bits);
      packet |= std::uint64_t{code.bits} << bits;
      bits += code.length;
      return bits <= kPacketBits;
    };
    while (yielded < limit) {
      const int slot = static_cast<int>(random() % common_slots);
      const bool is_literal = random() % 12 == 0;
      const int count = is_literal ? 1 : mode.counts[slot];
      if ((count == 0 || yielded + count > limit) && random() % 200 != 0) continue;
      const int value = is_literal ? static_cast<int>(random() % 256)
                                   : stream[mode.header_position(mode.entries[slot])];
      if (!append(is_literal ? literal_code(value) : slot_code(slot))) break;
      for (int i = 0; i < count; ++i) {
        stream[yielded++ % 2 == 0 ? kEvenXorPosition : kOddXorPosition] ^= value;
      }
    }
    const bool ends = yielded >= size && bits + kEndMark.length <= kPacketBits && append(kEndMark);
    stream.resize(stream.size() + kPacketBytes);
    write_word(&stream[stream.size() - kPacketBytes], packet);
    if (ends) return stream;
  }
}

TEST_P(Decompress, AgreesWithTheReferenceOnArbitraryStreams) {
  SplitMix64 random(2);
  int accepted = 0;
  for (int round = 0; round < 400; ++round) {
    const Index n = round % 8 == 0 ? 48 : 16;  // The larger streams take several batches.
    const Index k = 32 * random.between(1, 8);
    const int size = static_cast<int>(n * k / format::kStreams);
    Compressed compressed = {{}, std::vector<std::int8_t>(8), n, k};
    for (int stream = 0; stream < format::kStreams; ++stream) {
      const std::vector<std::uint8_t> bytes = arbitrary_stream(size, random);
      const Index length = format::kStreams * round_up(Index(bytes.size()), format::kStoredPiece);
      while (Index(compressed.weight.size()) < length)
        compressed.weight.push_back(std::int8_t(random()));
      for (int i = 0; i < int(bytes.size()); ++i) {
        compressed.weight[stream * format::kStoredPiece + format::stored_offset(i)] =
            std::int8_t(bytes[i]);
      }
    }
    write_index_entry(compressed.index, 0, {0, Index(compressed.weight.size()), true});
    accepted += agrees_with_reference(compressed) ? 1 : 0;
  }
  EXPECT_GT(accepted, 200);
  EXPECT_LT(accepted, 390);
}

TEST_P(Decompress, NamesTheLowestFaultyBlockAtAnyThreadCount) {
  Problem problem(40, 640, 1024, Distribution::bell, 1);
  for (const Index block : {6, 7, 13, 19}) {
    problem.weight.weight[read_index_entry(problem.weight.index, block).offset + 64] ^= 1;
  }
  for (const int threads : {1, 2, 9}) {
    const char* const place = "block 6, stream 2, header";
    EXPECT_REFUSED(decompress(problem.weight, options(threads)), corrupt_weight, place);
    EXPECT_REFUSED(problem.run_once(options(threads)), corrupt_weight, place);
    EXPECT_REFUSED(problem.layer(options(threads)), corrupt_weight, place);
    std::vector<Index> blocks;
    for (const BlockFault& fault : find_faults(problem.weight, options(threads))) {
      blocks.push_back(fault.block);
    }
    const Place where = error_of([&] { decompress(problem.weight, options(threads)); })->place();
    EXPECT_EQ(std::tie(where.tensor, where.block, where.within_block),
              std::make_tuple("weight", 6, "stream 2, header"));
    EXPECT_THAT(blocks, ::testing::ElementsAre(6, 7, 13, 19));
  }
}

}  // namespace
}  // namespace linsparse::test
