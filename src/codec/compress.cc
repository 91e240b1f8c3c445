#include "linsparse/compress.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "codec/block_encoder.h"
#include "codec/rows.h"
#include "format/grid.h"
#include "kernels/dispatch.h"
#include "support/names.h"
#include "support/pages.h"
#include "support/parallel.h"
#include "support/scratch.h"

namespace linsparse {
namespace {

constexpr Names<Mode, 2> kModes{"mode", {"low", "high"}};
constexpr double kEncodeNanoseconds = 20'000;

/// Takes blocks in any order and stores them back to back in theirs. Whichever thread brings the
/// block that is due does the storing, while the others go on encoding.
class Assembler {
 public:
  explicit Assembler(const format::Grid& grid) {
    result_.n = grid.n();
    result_.k = grid.k();
    result_.index.resize(index_size(grid.n(), grid.k()));
    // Room for every block to be raw. What goes unused is never touched, so costs no memory.
    const Index most = grid.raw_size();
    result_.weight.reserve(most);
    expect_writes(result_.weight.data(), most, /*certain=*/0);
  }

  void add(Index block, codec::StoredBlock stored) {
    std::unique_lock lock(mutex_);
    waiting_.emplace(block, std::move(stored));
    while (auto due = waiting_.extract(due_)) {
      lock.unlock();
      append(due.key(), due.mapped());
      lock.lock();
      ++due_;
    }
  }

  Compressed finish() { return std::move(result_); }

 private:
  void append(Index block, const codec::StoredBlock& stored) {
    const IndexEntry entry = {static_cast<Index>(result_.weight.size()),
                              static_cast<Index>(stored.bytes.size()), stored.coded};
    write_index_entry(result_.index, block, entry);
    result_.weight.insert(result_.weight.end(), stored.bytes.begin(), stored.bytes.end());
  }

  Compressed result_;
  std::mutex mutex_;
  std::map<Index, codec::StoredBlock> waiting_;
  Index due_ = 0;
};

}  // namespace

std::string_view name(Mode mode) { return kModes.of(mode); }
Mode parse_mode(std::string_view name) { return kModes.parse(name); }

Compressed compress(Int8View dense, Mode mode, const Options& options) {
  const kernels::Encoder& encoder = *kernels::select(options).encoder;
  const format::Grid grid(dense.rows(), dense.cols());
  const int threads = thread_count(options.threads, grid.blocks(),
                                   static_cast<double>(grid.blocks()) * kEncodeNanoseconds);
  Assembler assembler(grid);
  PerWorker<format::Streams> streams(threads);
  parallel_for_runs(grid.blocks(), threads, [&](Index block, int worker) {
    const BlockExtent extent = grid.extent(block);
    codec::copy_to_streams(codec::part_in_block(dense, extent, 0), extent, *streams[worker]);
    const int size = static_cast<int>(extent.rows * extent.cols) / format::kStreams;
    const Int8View upcoming =
        codec::part_in_block(dense, grid.extent(std::min(block + 1, grid.blocks() - 1)), 0);
    assembler.add(block, codec::encode_block(*streams[worker], size, mode, encoder, upcoming));
  });
  return assembler.finish();
}

}  // namespace linsparse
