#include "checkpoint/assembly.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "checkpoint/floats.h"
#include "format/constants.h"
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
void read_slice(const Slice& slice, Dtype dtype, ByteMatrix target, const Options& options) {
  const StoredTensor& tensor = *slice.tensor;
  const Window& from = slice.source;
  const Index item = item_size(tensor.dtype);
  try {
    if (tensor.is_compressed()) {
      decode_window(tensor.compressed(), from.row, from.col * item, target, options);
    } else {
      const Index stride = extent(tensor.dtype, tensor.shape).cols * item;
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
    throw error.in(tensor.file, tensor.name);
  }
}

bool band_is_zero(const Assembly& band, const Options& options) {
  constexpr float kRoundsToZero = 0x1p-25F;
  const Blob bytes = read_band(band, options);
  const bool zero = is_float(band.dtype)
                        ? peak(band.dtype, bytes.data(), band.all().area()) <= kRoundsToZero
                        : bytes.chars().find_first_not_of('\0') == std::string_view::npos;
  band.drop_pages();
  return zero;
}

}  // namespace

Window extent(Dtype dtype, const Shape& shape) {
  const Index elements = byte_count(dtype, shape) / item_size(dtype);
  const Index rows = shape.empty() || item_bits(dtype) < 8 ? elements : shape[0];
  return {0, 0, rows, rows == 0 ? 0 : elements / rows};
}

bool Assembly::is_covered() const {
  Index area = 0;
  for (const Slice& slice : slices) area += slice.source.area();
  return area == all().area();
}

void Assembly::drop_pages() const {
  for (const Slice& slice : slices) slice.tensor->bytes.drop_pages();
}

Assembly Assembly::part(const Window& window) const {
  Assembly result{unpacked(dtype), {window.rows, window.cols}};
  for (const auto& [tensor, source, row, col] : slices) {
    const Index top = std::max(row, window.row);
    const Index left = std::max(col, window.col);
    const Index rows = std::min(row + source.rows, window.row + window.rows) - top;
    const Index cols = std::min(col + source.cols, window.col + window.cols) - left;
    if (rows <= 0 || cols <= 0) continue;
    const Window within{source.row + top - row, source.col + left - col, rows, cols};
    result.slices.push_back({tensor, within, top - window.row, left - window.col});
  }
  return result;
}

Assembly whole(const StoredTensor& tensor) {
  return {tensor.dtype, tensor.shape, {{&tensor, extent(tensor.dtype, tensor.shape)}}};
}

std::vector<Assembly> bands(const Assembly& assembly, Index bytes) {
  std::vector<Assembly> result;
  const Window all = assembly.all();
  if (all.area() == 0) return result;
  const Index strip_bytes = kBlockRows * assembly.row_bytes();
  const Index height = std::max<Index>(1, bytes / strip_bytes) * kBlockRows;
  for (Index first = 0; first < all.rows; first += result.back().shape[0]) {
    const Index left = all.rows - first;
    result.push_back(
        assembly.part({first, 0, left < height + kBlockRows ? left : height, all.cols}));
  }
  return result;
}

void read_into(const Assembly& band, std::uint8_t* data, const Options& options) {
  const Index item = item_size(band.dtype);
  const ByteMatrix target(data, band.all().rows, band.row_bytes());
  if (!band.is_covered()) std::memset(data, 0, target.rows() * target.cols());
  for (const Slice& slice : band.slices) {
    const Window& size = slice.source;
    read_slice(slice, band.dtype,
               target.block(slice.row, slice.col * item, size.rows, size.cols * item), options);
  }
}

std::optional<Blob> in_place(const Assembly& band) {
  if (band.slices.size() != 1 || !band.is_covered()) return {};
  const StoredTensor& tensor = band.origin();
  const Window& source = band.slices[0].source;
  if (tensor.is_compressed() || unpacked(tensor.dtype) != band.dtype ||
      source.cols != extent(tensor.dtype, tensor.shape).cols) {
    return {};
  }
  const Index row_bytes = source.cols * item_size(tensor.dtype);
  return tensor.bytes.slice(source.row * row_bytes, source.rows * row_bytes);
}

Blob read_band(const Assembly& band, const Options& options) {
  if (std::optional<Blob> stored = in_place(band)) return *stored;
  const auto [blob, data] = Blob::allocate(band.size_in_bytes());
  read_into(band, data, options);
  return blob;
}

Tensor read_tensor(const Assembly& assembly, const Options& options) {
  auto [blob, data] = Blob::allocate(assembly.size_in_bytes());
  for (const Assembly& band : bands(assembly)) {
    read_into(band, data, options);
    band.drop_pages();
    data += band.size_in_bytes();
  }
  return {assembly.dtype, assembly.shape, blob};
}

bool same_bytes(const Assembly& a, const Assembly& b, const Options& options) {
  const std::vector<Assembly> left_bands = bands(a);
  const std::vector<Assembly> right_bands = bands(b);
  for (std::size_t i = 0; i < left_bands.size(); ++i) {
    const Blob left = read_band(left_bands[i], options);
    const Blob right = read_band(right_bands[i], options);
    const bool same = left.chars() == right.chars();
    left_bands[i].drop_pages();
    right_bands[i].drop_pages();
    if (!same) return false;
  }
  return true;
}

bool is_zero(const Assembly& assembly, const Options& options) {
  for (const Slice& slice : assembly.slices) {
    const Assembly own = whole(*slice.tensor).part(slice.source);
    const Window corner{0, 0, std::min<Index>(slice.source.rows, 16),
                        std::min<Index>(slice.source.cols, kBlockCols)};
    if (!band_is_zero(own.part(corner), options)) return false;
    for (const Assembly& band : bands(own)) {
      if (!band_is_zero(band, options)) return false;
    }
  }
  return true;
}

void check_finite(const Assembly& band, const Blob& bytes, const Options& options) {
  if (!is_float(band.dtype)) return;
  const Index item = item_size(band.dtype);
  for_each_run(band.all().area(), item, options, [&](Index first, Index count) {
    if (std::isfinite(peak(band.dtype, bytes.data() + first * item, count))) return;
    const auto value = [&](Index i) { return load_float(band.dtype, bytes.data() + i * item); };
    while (std::isfinite(value(first))) ++first;
    const Index cols = band.all().cols;
    const Slice place = band.part({first / cols, first % cols, 1, 1}).slices.at(0);
    fail_at({place.tensor->file, place.tensor->name}, Status::invalid_file,
            "expected finite values, found {} in row {}",
            std::isnan(value(first)) ? "NaN" : "infinity", place.source.row);
  });
}

}  // namespace linsparse::files::checkpoint
