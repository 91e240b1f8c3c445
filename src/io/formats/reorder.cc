#include "io/formats/reorder.h"

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "io/formats/dtypes.h"
#include "support/copy.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

// A tensor like `stored`, filled by `fill(source, target)` with words as wide as its values.
template <class Fill>
Tensor rewritten(const Tensor& stored, const Fill& fill) {
  const auto [bytes, data] = Blob::allocate(stored.bytes().size());
  const auto fill_as = [&, target = data](auto word) {
    using Word = decltype(word);
    fill(reinterpret_cast<const Word*>(stored.bytes().data()), reinterpret_cast<Word*>(target));
  };
  const Index width = item_size(stored.dtype());
  if (width == 1) fill_as(std::uint8_t{});
  if (width == 2) fill_as(std::uint16_t{});
  if (width == 4) fill_as(std::uint32_t{});
  if (width == 8) fill_as(std::uint64_t{});
  return {stored.dtype(), stored.shape(), bytes, stored.file(), stored.name()};
}

std::uint8_t swap_bytes(std::uint8_t word) { return word; }
std::uint16_t swap_bytes(std::uint16_t word) { return __builtin_bswap16(word); }
std::uint32_t swap_bytes(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t swap_bytes(std::uint64_t word) { return __builtin_bswap64(word); }

template <class Word>
std::optional<Blob> row_major_words(const Tensor& stored, Index rows, Index cols,
                                    MatrixLayout layout) {
  const Span<const Word> words(reinterpret_cast<const Word*>(stored.bytes().data()), stored.size());
  auto values = to_row_major(words, rows, cols, layout);
  return values ? std::optional(Blob::adopt(*std::move(values))) : std::nullopt;
}

}  // namespace

Tensor from_layout(const Tensor& stored, const Shape& shape, MatrixLayout layout) {
  const int bits = item_bits(stored.dtype());
  const auto reorder = bits == 8    ? row_major_words<std::uint8_t>
                       : bits == 16 ? row_major_words<std::uint16_t>
                       : bits == 32 ? row_major_words<std::uint32_t>
                                    : nullptr;
  const Index size = byte_count(Dtype::int8, shape, stored.file());
  std::optional<Blob> bytes;
  if (reorder != nullptr && shape.size() >= 2 && size > 0) {
    bytes = reorder(stored, size / shape.back(), shape.back(), layout);
  }
  if (!bytes) {
    fail_at({stored.file()}, Status::invalid_tensor_size,
            "its {} values of {} do not make a matrix of shape {} that is {}", stored.size(),
            name(stored.dtype()), to_string(shape), layout.name());
  }
  return {stored.dtype(), shape, *bytes, stored.file()};
}

Tensor from_column_major(const Tensor& stored) {
  Shape sizes;
  std::remove_copy(stored.shape().begin(), stored.shape().end(), std::back_inserter(sizes), 1);
  if (sizes.size() < 2 || stored.size() == 0) return stored;

  // The first axis is contiguous in the source and the last in the target: one transposition for
  // each position along the axes between them.
  const Index rows = sizes.front();
  const Index cols = sizes.back();
  const Index planes = stored.size() / (rows * cols);
  return rewritten(stored, [&](const auto* source, auto* target) {
    using Word = std::remove_pointer_t<decltype(target)>;
    for (Index plane = 0; plane < planes; ++plane) {
      Index target_plane = 0;
      Index rest = plane;
      for (std::size_t axis = 1; axis + 1 < sizes.size(); rest /= sizes[axis++]) {
        target_plane = target_plane * sizes[axis] + rest % sizes[axis];
      }
      copy_matrix<const Word, Word>({source + plane * rows, rows, cols, 1, rows * planes},
                                    {target + target_plane * cols, rows, cols, cols * planes, 1});
    }
  });
}

Tensor from_big_endian(const Tensor& stored) {
  if (item_size(stored.dtype()) == 1) return stored;
  return rewritten(stored, [&](const auto* source, auto* target) {
    std::transform(source, source + stored.size(), target,
                   [](auto word) { return swap_bytes(word); });
  });
}

}  // namespace linsparse::files
