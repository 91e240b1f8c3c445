#include "linsparse/decompress.h"

#include <mutex>

#include "codec/block_decoder.h"
#include "codec/rows.h"
#include "support/parallel.h"
#include "support/scratch.h"

namespace linsparse {
namespace {

/// Calls `use(block, extent, kernels, scratch)` for every block, on several threads.
template <class Use>
void for_each_block(const CompressedView& compressed, const Options& options, Use use) {
  const kernels::KernelSet& kernels = kernels::select(options);
  const format::Grid grid(compressed.n, compressed.k);
  const int threads = thread_count(options.threads, grid.blocks(),
                                   static_cast<double>(grid.blocks()) * codec::kDecodeNanoseconds);
  PerWorker<format::Streams> streams(threads);
  parallel_for_runs(grid.blocks(), threads, [&](Index block, int worker) {
    use(block, grid.extent(block), kernels, *streams[worker]);
  });
}

}  // namespace

void decompress(const CompressedView& compressed, MatrixView<std::int8_t> dense,
                const Options& options) {
  check_index(compressed);
  detail::check_shape("dense", dense.rows(), dense.cols(), compressed.n, compressed.k);
  for_each_block(compressed, options,
                 [&](Index block, const BlockExtent& extent, const auto& kernels, auto& scratch) {
                   codec::decode_rows(compressed, block, extent, kernels, scratch,
                                      extent.repeated_rows,
                                      codec::part_in_block(dense, extent, extent.repeated_rows));
                 });
}

void decompress_block(const CompressedView& compressed, Index block, MatrixView<std::int8_t> values,
                      const Options& options) {
  check_index(compressed);
  const BlockExtent extent = block_extent(compressed.n, compressed.k, block);
  detail::check_shape("values", values.rows(), values.cols(), extent.rows, extent.cols);
  const Buffer<format::Streams> streams(1);
  codec::decode_rows(compressed, block, extent, kernels::select(options), *streams, 0, values);
}

std::vector<BlockFault> find_faults(const CompressedView& compressed, const Options& options) {
  check_index(compressed);
  std::vector<BlockFault> faults;
  std::mutex mutex;
  for_each_block(compressed, options,
                 [&](Index block, const BlockExtent& extent, const auto& kernels, auto& scratch) {
                   try {
                     codec::decode_block(compressed, block, extent, kernels, scratch);
                   } catch (const Error& error) {
                     const std::lock_guard lock(mutex);
                     faults.push_back({block, error});
                   }
                 });
  std::sort(faults.begin(), faults.end(),
            [](const BlockFault& a, const BlockFault& b) { return a.block < b.block; });
  return faults;
}

}  // namespace linsparse
