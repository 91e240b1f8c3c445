#include "checkpoint/model/lazy_tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "checkpoint/model/floats.h"
#include "format/constants.h"
#include "io/formats/dtypes.h"
#include "linsparse/decompress.h"
#include "support/arithmetic.h"
#include "support/parallel.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

using format::kBlockCols;
using format::kBlockRows;

constexpr Index kTaskBytes = Index{1} << 16;

using ByteMatrix = MatrixView<std::uint8_t>;

/// Values of under a byte are only ever moved, as bytes.
Dtype unpacked(Dtype dtype) { return item_bits(dtype) < 8 ? Dtype::uint8 : dtype; }

/// Calls `body(first, count)` for runs of `items` items of `item_bytes` each, on several threads.
template <class Body>
void for_each_run(Index items, Index item_bytes, const Options& options, const Body& body) {
  const Index run = std::max<Index>(1, kTaskBytes / item_bytes);
  const Index tasks = ceil_div(items, run);
  parallel_for_runs(tasks, thread_count(options.threads, tasks, 0.1 * items * item_bytes),
                    [&](Index task, int) { body(task * run, std::min(run, items - task * run)); });
}

/// Fills `target` from the dense weight's bytes at (row, col), decoding only the blocks it meets.
void decode_rect(const CompressedView& weight, Index row, Index col, ByteMatrix target,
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
    const BlockExtent held = block_extent(weight.n, weight.k, block);
    if (held.repeated_rows == 0 && held.first_row >= row && held.first_col >= col &&
        held.first_row + held.rows <= end_row && held.first_col + held.cols <= end_col) {
      auto* corner =
          reinterpret_cast<std::int8_t*>(&target(held.first_row - row, held.first_col - col));
      return decompress_block(weight, block, {corner, held.rows, held.cols, target.row_stride(), 1},
                              options);
    }
    std::int8_t storage[format::kBlockBytes];
    const MatrixView<std::int8_t> tile(storage, held.rows, held.cols);
    decompress_block(weight, block, tile, options);

    const Index left = std::max(col, held.first_col);
    const Index width = std::min(end_col, held.first_col + held.cols) - left;
    const Index bottom = std::min(end_row, held.first_row + held.rows);
    for (Index r = std::max(row, held.first_row + held.repeated_rows); r < bottom; ++r) {
      std::memcpy(&target(r - row, left - col), &tile(r - held.first_row, left - held.first_col),
                  width);
    }
  });
}

/// Fills `target`, whose elements have `dtype`.
void read_piece(const Piece& piece, Dtype dtype, ByteMatrix target, const Options& options) {
  const StoredTensor& tensor = *piece.tensor;
  const Rect& from = piece.source;
  const Index item = item_size(tensor.dtype);
  try {
    if (tensor.is_compressed()) {
      decode_rect(tensor.compressed(), from.row, from.col * item, target, options);
    } else {
      const Index stride = bounds(tensor.dtype, tensor.shape).cols * item;
      const std::uint8_t* source = tensor.bytes.data() + from.row * stride + from.col * item;
      for_each_run(from.rows, target.cols(), options, [&](Index first, Index count) {
        // Rows that follow each other on both sides, as a vector's do, are cast as one.
        const bool is_joined = stride == from.cols * item && target.row_stride() == target.cols();
        const Index rows = is_joined ? count : 1;
        for (Index r = first; r < first + count; r += rows) {
          cast(unpacked(tensor.dtype), source + r * stride, dtype, &target(r, 0), rows * from.cols);
        }
      });
    }
  } catch (const Error& error) {
    if (error.status() == Status::out_of_resources) throw;
    throw error.in(tensor.file, tensor.name.text());
  }
}

bool chunk_is_zero(const LazyTensor& chunk, const Options& options) {
  constexpr float kRoundsToZero = 0x1p-25F;
  const Blob bytes = read_chunk(chunk, options);
  const bool zero = is_float(chunk.dtype)
                        ? peak(chunk.dtype, bytes.data(), chunk.all().area()) <= kRoundsToZero
                        : bytes.chars().find_first_not_of('\0') == std::string_view::npos;
  chunk.drop_pages();
  return zero;
}

}  // namespace

bool LazyTensor::is_covered() const {
  Index area = 0;
  for (const Piece& piece : pieces) area += piece.source.area();
  return area == all().area();
}

void LazyTensor::drop_pages() const {
  for (const Piece& piece : pieces) piece.tensor->bytes.drop_pages();
}

LazyTensor LazyTensor::crop(const Rect& rect) const {
  LazyTensor result{unpacked(dtype), {rect.rows, rect.cols}};
  for (const auto& [tensor, source, row, col] : pieces) {
    const Index top = std::max(row, rect.row);
    const Index left = std::max(col, rect.col);
    const Index rows = std::min(row + source.rows, rect.row + rect.rows) - top;
    const Index cols = std::min(col + source.cols, rect.col + rect.cols) - left;
    if (rows <= 0 || cols <= 0) continue;
    const Rect within{source.row + top - row, source.col + left - col, rows, cols};
    result.pieces.push_back({tensor, within, top - rect.row, left - rect.col});
  }
  return result;
}

LazyTensor lazy(const StoredTensor& tensor) {
  return {tensor.dtype, tensor.shape, {{&tensor, bounds(tensor.dtype, tensor.shape)}}};
}

Dtype dtype_in_runtime(const StoredTensor& tensor) {
  const Dtype wanted = runtime_dtype(tensor.name.role);
  return !tensor.is_compressed() && can_cast(tensor.dtype, wanted) ? wanted : tensor.dtype;
}

std::vector<LazyTensor> chunks(const LazyTensor& tensor, Index bytes) {
  std::vector<LazyTensor> result;
  const Rect all = tensor.all();
  if (all.area() == 0) return result;
  const Index strip_bytes = kBlockRows * tensor.row_bytes();
  const Index height = std::max<Index>(1, bytes / strip_bytes) * kBlockRows;
  for (Index first = 0; first < all.rows; first += result.back().shape[0]) {
    const Index left = all.rows - first;
    result.push_back(tensor.crop({first, 0, left < height + kBlockRows ? left : height, all.cols}));
  }
  return result;
}

void read_into(const LazyTensor& chunk, std::uint8_t* data, const Options& options) {
  const Index item = item_size(chunk.dtype);
  const ByteMatrix target(data, chunk.all().rows, chunk.row_bytes());
  if (!chunk.is_covered()) std::memset(data, 0, target.rows() * target.cols());
  for (const Piece& piece : chunk.pieces) {
    const Rect& size = piece.source;
    read_piece(piece, chunk.dtype,
               target.block(piece.row, piece.col * item, size.rows, size.cols * item), options);
  }
}

std::optional<Blob> in_place(const LazyTensor& chunk) {
  if (chunk.pieces.size() != 1 || !chunk.is_covered()) return {};
  const StoredTensor& tensor = chunk.origin();
  const Rect& source = chunk.pieces[0].source;
  if (tensor.is_compressed() || unpacked(tensor.dtype) != chunk.dtype ||
      source.cols != bounds(tensor.dtype, tensor.shape).cols) {
    return {};
  }
  const Index row_bytes = source.cols * item_size(tensor.dtype);
  return tensor.bytes.slice(source.row * row_bytes, source.rows * row_bytes);
}

Blob read_chunk(const LazyTensor& chunk, const Options& options) {
  if (std::optional<Blob> stored = in_place(chunk)) return *stored;
  const auto [blob, data] = Blob::allocate(chunk.size_in_bytes());
  read_into(chunk, data, options);
  return blob;
}

Tensor read_tensor(const LazyTensor& tensor, const Options& options) {
  auto [blob, data] = Blob::allocate(tensor.size_in_bytes());
  for (const LazyTensor& chunk : chunks(tensor)) {
    read_into(chunk, data, options);
    chunk.drop_pages();
    data += chunk.size_in_bytes();
  }
  return {tensor.dtype, tensor.shape, blob};
}

bool same_bytes(const LazyTensor& a, const LazyTensor& b, const Options& options) {
  const std::vector<LazyTensor> left_chunks = chunks(a);
  const std::vector<LazyTensor> right_chunks = chunks(b);
  for (std::size_t i = 0; i < left_chunks.size(); ++i) {
    const Blob left = read_chunk(left_chunks[i], options);
    const Blob right = read_chunk(right_chunks[i], options);
    const bool same = left.chars() == right.chars();
    left_chunks[i].drop_pages();
    right_chunks[i].drop_pages();
    if (!same) return false;
  }
  return true;
}

bool is_zero(const LazyTensor& tensor, const Options& options) {
  for (const Piece& piece : tensor.pieces) {
    const LazyTensor own = lazy(*piece.tensor).crop(piece.source);
    const Rect corner{0, 0, std::min<Index>(piece.source.rows, 16),
                      std::min<Index>(piece.source.cols, kBlockCols)};
    if (!chunk_is_zero(own.crop(corner), options)) return false;
    for (const LazyTensor& chunk : chunks(own)) {
      if (!chunk_is_zero(chunk, options)) return false;
    }
  }
  return true;
}

void check_finite(const LazyTensor& chunk, const Blob& bytes, const Options& options) {
  if (!is_float(chunk.dtype)) return;
  const Index item = item_size(chunk.dtype);
  for_each_run(chunk.all().area(), item, options, [&](Index first, Index count) {
    if (std::isfinite(peak(chunk.dtype, bytes.data() + first * item, count))) return;
    const auto value = [&](Index i) { return load_float(chunk.dtype, bytes.data() + i * item); };
    while (std::isfinite(value(first))) ++first;
    const Index cols = chunk.all().cols;
    const Piece found = chunk.crop({first / cols, first % cols, 1, 1}).pieces.at(0);
    fail_at(found.tensor->place(), Status::invalid_file,
            "expected finite values, found {} in row {}",
            std::isnan(value(first)) ? "NaN" : "infinity", found.source.row);
  });
}

}  // namespace linsparse::files::checkpoint
