#include "format/index.h"

#include "format/codes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse {
namespace {

constexpr std::uint64_t kLengthMask = 0x1FF;
constexpr std::uint64_t kCodedFlag = 0x8000;
constexpr std::uint64_t kReservedMask = 0xFFFF7E00;
constexpr int kOffsetShift = 32;

}  // namespace

std::uint64_t format::pack_index_entry(const IndexEntry& entry) {
  return static_cast<std::uint64_t>(entry.offset / kIndexUnit) << kOffsetShift |
         (entry.coded ? kCodedFlag : 0) | static_cast<std::uint64_t>(entry.length / kIndexUnit);
}

IndexEntry read_index_entry(Bytes index, Index block) {
  if (block < 0 || block >= index.size() / format::kIndexEntryBytes) {
    fail_at({"", "index", block}, Status::corrupt_index, "an index of {} bytes has no such entry",
            index.size());
  }
  const auto word = read_word<std::uint64_t>(index.data() + block * format::kIndexEntryBytes);
  if ((word & kReservedMask) != 0) {
    fail_at({"", "index", block}, Status::corrupt_index,
            "expected reserved bits 9-14 and 16-31 to be 0, found entry {:#018x}", word);
  }
  if ((word & kLengthMask) == 0) {
    fail_at({"", "index", block}, Status::corrupt_index,
            "expected a stored length, found a length of 0");
  }
  return {static_cast<Index>(word >> kOffsetShift) * format::kIndexUnit,
          static_cast<Index>(word & kLengthMask) * format::kIndexUnit, (word & kCodedFlag) != 0};
}

IndexEntry format::locate_block(Bytes weight, Bytes index, Index block) {
  const IndexEntry entry = read_index_entry(index, block);
  if (entry.offset + entry.length > weight.size()) {
    fail_at({"", "index", block}, Status::corrupt_index,
            "offset {} and length {} pass the end of weight, which has {} bytes; "
            "the weight is truncated, or this is not its index",
            entry.offset, entry.length, weight.size());
  }
  return entry;
}

Index claimed_block_size(Bytes weight, Bytes index, Index block) {
  const IndexEntry entry = format::locate_block(weight, index, block);
  if (!entry.coded) return entry.length;
  return Index{weight[entry.offset + format::kSizePosition]} * format::kHeaderSizeUnit *
         format::kStreams;
}

void format::check_index_size(Index size, Index n, Index k, Status status) {
  const Index blocks = block_count(n, k);
  if (size != blocks * kIndexEntryBytes) {
    fail(status, "index: wrong size: expected {} bytes ({} blocks for n = {} and k = {}), found {}",
         blocks * kIndexEntryBytes, blocks, n, k, size);
  }
}

void check_index(const CompressedView& compressed) {
  format::check_index_size(compressed.index.size(), compressed.n, compressed.k,
                           Status::corrupt_index);
  if (compressed.weight.empty()) {
    fail(Status::invalid_tensor_size, "weight: expected compressed bytes, found none");
  }
}

}  // namespace linsparse
