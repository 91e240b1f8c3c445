#include "support/testing.h"

namespace linsparse::test {
namespace {

TEST(IndexEntries, AreWrittenAsTheFormatLaysThemOut) {
  std::vector<std::int8_t> index(index_size(129, 256));
  EXPECT_EQ(entry_count(index), 2);
  write_index_entry(index, 1, {Index{0x01020304} * 128, Index{0x105} * 128, true});
  EXPECT_THAT(index, ::testing::ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 5, -127, 0, 0, 4, 3, 2, 1));
  EXPECT_REFUSED(write_index_entry(index, 2, {0, 128}), corrupt_index, "no such entry");
  for (const IndexEntry entry :
       {IndexEntry{64, 128}, {-128, 128}, {Index{1} << 39, 128}, {0, 0}, {0, 65536}}) {
    EXPECT_REFUSED(write_index_entry(index, 0, entry), invalid_param, "multiples of 128");
  }
}

TEST(IndexEntries, JoinWeightsThatWereCompressedApart) {
  const Int8Matrix dense = random_matrix(384, 300, Distribution::lowbit, 1);
  const Compressed top = compress(dense.topRows(128));
  const Compressed bottom = compress(dense.bottomRows(256));
  std::vector<std::int8_t> index = top.index;
  append_index_entries(bottom.index, Index(top.weight.size()), index);
  EXPECT_EQ(index, compress(dense).index);
}

TEST(ClaimedColumns, OutvoteADamagedBlock) {
  Compressed compressed = compress(random_matrix(300, 300, Distribution::m6, 1));
  compressed.weight[read_index_entry(compressed.index, 1).offset + 1] = 8;
  const ColumnRange range = claimed_columns(compressed.weight, compressed.index, 300);
  EXPECT_EQ(range.least, 289);
  EXPECT_EQ(range.most, 320);
  EXPECT_REFUSED(claimed_columns(compressed.weight, compressed.index, 500), corrupt_index,
                 "does not fit n = 500");
}

}  // namespace
}  // namespace linsparse::test
