#include "checkpoint/assembly.h"

#include <algorithm>
#include <cstring>

#include "checkpoint/cast.h"
#include "format/constants.h"
#include "linsparse/decompress.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace linsparse::files::checkpoint {
namespace {

using format::kBlockCols;
using format::kBlockRows;

constexpr Index kBandBytes = Index{16} << 20;

using ByteMatrix = MatrixView<std::uint8_t>;

/// Fills `target` from the dense weight's bytes at (row, col), decoding only the blocks it meets.
void decode_window(const CompressedView& weight, Index row, Index col, ByteMatrix target,
                   const Options& options) {
  const Index end_row = row + target.rows();
  const Index end_col = col + target.cols();
  const Index across = (end_col - 1) / kBlockCols - col / kBlockCols + 1;
  const Index blocks = across * ((end_row - 1) / kBlockRows - row / kBlockRows + 1);
  const Index per_row = block_count(1, weight.k);

  const int threads = thread_count(options.threads, blocks, 0.5 * blocks * format::kBlockBytes);
  parallel_for_runs(blocks, threads, [&](Index task, int) {
    const Index block =
        (row / kBlockRows + task / across) * per_row + col / kBlockCols + task % across;
    const BlockExtent extent = block_extent(weight.n, weight.k, block);
    std::int8_t storage[format::kBlockBytes];
    const MatrixView<std::int8_t> tile(storage, extent.rows, extent.cols);
    decompress_block(weight, block, tile, options);

    const Index left = std::max(col, extent.first_col);
    const Index width = std::min(end_col, extent.first_col + extent.cols) - left;
    const Index bottom = std::min(end_row, extent.first_row + extent.rows);
    for (Index r = std::max(row, extent.first_row + extent.repeated_rows); r < bottom; ++r) {
      std::memcpy(&target(r - row, left - col),
                  &tile(r - extent.first_row, left - extent.first_col), width);
    }
  });
}

/// Fills `target`, whose elements have `dtype`, from the tensor's elements at (row, col).
void read_window(const StoredTensor& tensor, Index row, Index col, Dtype dtype, ByteMatrix target,
                 const Options& options) {
  const Index item = item_size(tensor.dtype);
  try {
    if (tensor.is_compressed()) {
      decode_window(tensor.compressed(), row, col * item, target, options);
    } else {
      const Index stride = whole(tensor).row_bytes();
      const Index count = target.cols() / item_size(dtype);
      const Index rows_per_task = std::max<Index>(1, (Index{1} << 16) / target.cols());
      const Index tasks = ceil_div(target.rows(), rows_per_task);
      const int threads = thread_count(options.threads, tasks, 0.2 * target.rows() * target.cols());
      parallel_for(tasks, threads, [&](Index task, int) {
        const Index end = std::min(target.rows(), (task + 1) * rows_per_task);
        for (Index r = task * rows_per_task; r < end; ++r) {
          const std::uint8_t* source = tensor.bytes.data() + (row + r) * stride + col * item;
          cast(tensor.dtype, source, dtype, &target(r, 0), count);
        }
      });
    }
  } catch (const Error& error) {
    throw tensor.error(error);
  }
  tensor.bytes.drop_pages();
}

}  // namespace

Assembly whole(const StoredTensor& tensor) {
  Assembly assembly{tensor.dtype, tensor.shape, Axis::rows, {}};
  assembly.slices = {{&tensor, 0, 0, assembly.rows()}};
  return assembly;
}

std::vector<Band> bands(const Assembly& assembly) {
  std::vector<Band> result;
  if (assembly.size_in_bytes() == 0) return result;
  const Index height =
      std::max<Index>(1, kBandBytes / assembly.row_bytes() / kBlockRows) * kBlockRows;
  for (Index first = 0; first < assembly.rows(); first += result.back().rows) {
    const Index left = assembly.rows() - first;
    result.push_back({first, left < height + kBlockRows ? left : height});
  }
  return result;
}

Blob read_band(const Assembly& assembly, Band band, const Options& options) {
  const Index row_bytes = assembly.row_bytes();
  const Index end = band.first + band.rows;
  for (const Slice& slice : assembly.slices) {
    const StoredTensor& tensor = *slice.tensor;
    if (tensor.is_compressed() || tensor.dtype != assembly.dtype) continue;
    if (assembly.axis == Axis::rows && slice.first <= band.first &&
        end <= slice.first + slice.count) {
      const Index row = slice.source_first + band.first - slice.first;
      return tensor.bytes.slice(row * row_bytes, band.rows * row_bytes);
    }
  }

  const auto [blob, data] = Blob::allocate(band.rows * row_bytes);
  const ByteMatrix target(data, band.rows, row_bytes);
  const Index item = item_size(assembly.dtype);
  Index covered = 0;
  for (const Slice& slice : assembly.slices) covered += slice.count;
  if (covered < (assembly.axis == Axis::rows ? assembly.rows() : row_bytes / item)) {
    std::memset(data, 0, blob.size());
  }
  for (const Slice& slice : assembly.slices) {
    const Index top = std::max(band.first, slice.first);
    const Index bottom = std::min(end, slice.first + slice.count);
    if (assembly.axis == Axis::cols) {
      read_window(*slice.tensor, band.first, slice.source_first, assembly.dtype,
                  target.block(0, slice.first * item, band.rows, slice.count * item), options);
    } else if (top < bottom) {
      read_window(*slice.tensor, slice.source_first + top - slice.first, 0, assembly.dtype,
                  target.block(top - band.first, 0, bottom - top, row_bytes), options);
    }
  }
  return blob;
}

bool same_bytes(const Assembly& a, const Assembly& b, const Options& options) {
  for (const Band band : bands(a)) {
    const Blob left = read_band(a, band, options);
    const Blob right = read_band(b, band, options);
    const bool same = left.chars() == right.chars();
    left.drop_pages();
    right.drop_pages();
    if (!same) return false;
  }
  return true;
}

bool is_zero(const StoredTensor& tensor, const Options& options) {
  return same_bytes(whole(tensor), {tensor.dtype, tensor.shape, Axis::rows, {}}, options);
}

}  // namespace linsparse::files::checkpoint
