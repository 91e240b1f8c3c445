#include "format/index.h"

#include <algorithm>
#include <map>
#include <string>

#include "format/codes.h"
#include "format/grid.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse {
namespace {

constexpr std::uint64_t kLengthMask = 0x1FF;
constexpr std::uint64_t kCodedFlag = 0x8000;
constexpr std::uint64_t kReservedMask = 0xFFFF7E00;
constexpr int kOffsetShift = 32;

Index entry_position(Bytes index, Index block) {
  if (block < 0 || block >= entry_count(index)) {
    fail_at({"", "index", block}, Status::corrupt_index, "an index of {} bytes has no such entry",
            index.size());
  }
  return block * format::kIndexEntryBytes;
}

bool fits_field(Index bytes, std::uint64_t mask) {
  return bytes % format::kIndexUnit == 0 &&
         static_cast<std::uint64_t>(bytes / format::kIndexUnit) <= mask;
}

}  // namespace

Index index_size(Index n, Index k) { return block_count(n, k) * format::kIndexEntryBytes; }

Index entry_count(Bytes index) { return index.size() / format::kIndexEntryBytes; }

void write_index_entry(Span<std::int8_t> index, Index block, const IndexEntry& entry) {
  const Index position = entry_position({index.data(), index.size()}, block);
  if (!fits_field(entry.offset, ~std::uint64_t{0} >> kOffsetShift) ||
      !fits_field(entry.length, kLengthMask) || entry.length == 0) {
    fail_at({"", "index", block}, Status::invalid_param,
            "expected multiples of 128, for an offset below 512 GiB and a length from 128 to "
            "65408, found offset {} and length {}",
            entry.offset, entry.length);
  }
  write_word(index.data() + position,
             static_cast<std::uint64_t>(entry.offset / format::kIndexUnit) << kOffsetShift |
                 (entry.coded ? kCodedFlag : 0) |
                 static_cast<std::uint64_t>(entry.length / format::kIndexUnit));
}

void append_index_entries(Bytes entries, Index distance, std::vector<std::int8_t>& index) {
  const Index first = entry_count(index);
  index.resize(index.size() + entries.size());
  for (Index block = 0; block < entry_count(entries); ++block) {
    IndexEntry entry = read_index_entry(entries, block);
    entry.offset += distance;
    write_index_entry(index, first + block, entry);
  }
}

IndexEntry read_index_entry(Bytes index, Index block) {
  const auto word = read_word<std::uint64_t>(index.data() + entry_position(index, block));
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

ColumnRange claimed_columns(Bytes weight, Bytes index, Index n) {
  const format::Grid grid(n, 1);
  const Index per_strip = entry_count(index) / grid.strips();
  if (per_strip == 0 || per_strip * index_size(n, 1) != index.size()) {
    fail(Status::corrupt_index, "an index of {} bytes does not fit n = {}", index.size(), n);
  }
  // Each strip's last block says how narrow it is. They vote, so that a damaged one is outvoted.
  const Index slab_size = grid.extent(0).rows * format::kSlabCols;
  std::map<Index, Index> votes;
  std::string problem = "no block gives a size that fits n";
  for (Index block = per_strip - 1; block < entry_count(index); block += per_strip) {
    try {
      const Index size = claimed_block_size(weight, index, block);
      const Index cols = size / slab_size * format::kSlabCols;
      if (size % slab_size == 0 && cols > 0 && cols <= format::kBlockCols) ++votes[cols];
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (votes.empty()) fail(Status::corrupt_weight, "k is unknown: {}", problem);
  const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  const Index most = (per_strip - 1) * format::kBlockCols +
                     std::max_element(votes.begin(), votes.end(), rarer)->first;
  return {most - format::kSlabCols + 1, most};
}

void format::check_index_size(Index size, Index n, Index k, Status status) {
  if (size != index_size(n, k)) {
    fail_at({"", "index"}, status,
            "wrong size: expected {} bytes ({} blocks for n = {} and k = {}), found {}",
            index_size(n, k), block_count(n, k), n, k, size);
  }
}

void check_index(const CompressedView& compressed) {
  format::check_index_size(compressed.index.size(), compressed.n, compressed.k,
                           Status::corrupt_index);
  if (compressed.weight.empty()) {
    fail_at({"", "weight"}, Status::invalid_tensor_size, "expected compressed bytes, found none");
  }
}

}  // namespace linsparse
