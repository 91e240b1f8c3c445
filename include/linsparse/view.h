// Views of the caller's memory. Each converts implicitly from Eigen objects and standard
// containers, copies nothing, and must not outlive what it views.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "linsparse/error.h"

/// Marks what a view points into, so that a compiler which can warns of a view that outlives it.
#if __has_cpp_attribute(clang::lifetimebound)
#define LINSPARSE_LIFETIMEBOUND [[clang::lifetimebound]]
#else
#define LINSPARSE_LIFETIMEBOUND
#endif

namespace linsparse {

/// Sizes and positions are 64-bit and signed, as in Eigen.
using Index = std::ptrdiff_t;

namespace detail {

template <class Container>
using DataOf = decltype(std::declval<Container&>().data());

template <class Container, class T>
using IfHolds = std::enable_if_t<std::is_convertible_v<DataOf<Container>, T*>, int>;

/// Whether a forwarded argument is a temporary that frees its values, as a vector does and a block
/// does not. Its view is a fine argument but dangles in a variable, so that lifetime is marked.
template <class Container, bool kExpected>
using IfTemporaryOwner =
    std::enable_if_t<!std::is_trivially_destructible_v<Container> == kExpected, int>;

template <class Container, class = void>
inline constexpr bool kHasStrides = false;
template <class Container>
inline constexpr bool
    kHasStrides<Container, std::void_t<decltype(std::declval<Container&>().rowStride())>> = true;

template <class Container>
auto* contiguous_data(Container& values) {
  if constexpr (kHasStrides<Container>) {
    const bool is_row = values.rows() == 1 && (values.cols() == 1 || values.colStride() == 1);
    const bool is_column = values.cols() == 1 && values.rowStride() == 1;
    if (values.size() != 0 && !is_row && !is_column) {
      throw Error(Status::invalid_tensor_dim,
                  "expected one contiguous row or column, found a matrix or a strided vector");
    }
  }
  return values.data();
}

}  // namespace detail

/// Contiguous values: a `std::vector`, a `std::array`, an Eigen vector, or a pointer and a size.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  template <class Pointer, std::enable_if_t<std::is_convertible_v<Pointer, T*>, int> = 0>
  constexpr Span(Pointer data, Index size) : data_(data), size_(size) {}
  template <class Container, detail::IfHolds<Container, T> = 0,
            detail::IfTemporaryOwner<Container, false> = 0>
  Span(Container&& values)  // NOLINT(*-forwarding-reference-overload): copying a Span is the same
      : Span(detail::contiguous_data(values), static_cast<Index>(values.size())) {}
  template <class Container, detail::IfHolds<Container, T> = 0,
            detail::IfTemporaryOwner<Container, true> = 0>
  Span(Container&& values LINSPARSE_LIFETIMEBOUND)
      : Span(values) {}  // NOLINT(*-reference-overload)

  constexpr T* data() const { return data_; }
  constexpr Index size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](Index i) const { return data_[i]; }

 private:
  T* data_ = nullptr;
  Index size_ = 0;
};

/// The bytes of a compressed weight or of its index, held as int8 or uint8.
class Bytes : public Span<const std::uint8_t> {
 public:
  using Span::Span;
  Bytes(const std::int8_t* data, Index size)
      : Span(reinterpret_cast<const std::uint8_t*>(data), size) {}
  template <class Container, detail::IfHolds<const Container, const std::int8_t> = 0>
  Bytes(const Container& values)
      : Bytes(detail::contiguous_data(values), static_cast<Index>(values.size())) {}
  template <class Container, detail::IfHolds<const Container, const std::int8_t> = 0,
            detail::IfTemporaryOwner<Container, true> = 0>
  Bytes(const Container&& values LINSPARSE_LIFETIMEBOUND) : Bytes(values) {}
};

/// A matrix with any strides: an Eigen matrix, map, block or transpose in either storage order, or
/// a pointer and a shape, such as `{vector.data(), rows, cols}`. Strides count elements.
template <class T>
class MatrixView {
 public:
  constexpr MatrixView() = default;
  constexpr MatrixView(T* data, Index rows, Index cols) : MatrixView(data, rows, cols, cols, 1) {}
  constexpr MatrixView(T* data, Index rows, Index cols, Index row_stride, Index col_stride)
      : data_(data), rows_(rows), cols_(cols), row_stride_(row_stride), col_stride_(col_stride) {}
  template <class Dense, detail::IfHolds<Dense, T> = 0,
            std::enable_if_t<detail::kHasStrides<Dense>, int> = 0,
            detail::IfTemporaryOwner<Dense, false> = 0>
  MatrixView(Dense&& matrix)  // NOLINT(*-forwarding-reference-overload): views have no rowStride()
      : MatrixView(matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(),
                   matrix.colStride()) {}
  template <class Dense, detail::IfHolds<Dense, T> = 0,
            std::enable_if_t<detail::kHasStrides<Dense>, int> = 0,
            detail::IfTemporaryOwner<Dense, true> = 0>
  MatrixView(Dense&& matrix LINSPARSE_LIFETIMEBOUND)  // NOLINT(*-reference-overload)
      : MatrixView(matrix) {}
  template <class Mutable, std::enable_if_t<std::is_same_v<const Mutable, T>, int> = 0>
  constexpr MatrixView(MatrixView<Mutable> other)
      : MatrixView(other.data(), other.rows(), other.cols(), other.row_stride(),
                   other.col_stride()) {}

  constexpr T* data() const { return data_; }
  constexpr Index rows() const { return rows_; }
  constexpr Index cols() const { return cols_; }
  constexpr Index row_stride() const { return row_stride_; }
  constexpr Index col_stride() const { return col_stride_; }
  constexpr T& operator()(Index row, Index col) const {
    return data_[row * row_stride_ + col * col_stride_];
  }
  constexpr MatrixView block(Index row, Index col, Index rows, Index cols) const {
    return {&(*this)(row, col), rows, cols, row_stride_, col_stride_};
  }

 private:
  T* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
  Index row_stride_ = 0;
  Index col_stride_ = 0;
};

using Int8View = MatrixView<const std::int8_t>;

/// One int32 for each output column, or `{}` for none.
using Bias = Span<const std::int32_t>;

/// deqScale words, held as uint64 or int64: one for each output column, or one for all. A float
/// does not convert, because a word holds a float's bits and not its value: see `make_deq_scale`.
class DeqScales {
  template <class Word>
  using IfWord = std::enable_if_t<std::is_integral_v<Word> && sizeof(Word) == 8, int>;

 public:
  template <class Word, IfWord<Word> = 0>
  DeqScales(const Word& word) : word_(static_cast<std::uint64_t>(word)) {}
  /// `1L` is no scale of 1, but the bits of a float near 0. A signed word must be a variable.
  template <class Word, IfWord<Word> = 0, std::enable_if_t<std::is_signed_v<Word>, int> = 0>
  DeqScales(const Word&& literal) = delete;
  template <class Word, IfWord<Word> = 0>
  DeqScales(const Word* words, Index size)
      : words_(reinterpret_cast<const std::uint64_t*>(words)), size_(size) {}
  template <class Container, IfWord<std::remove_pointer_t<detail::DataOf<const Container>>> = 0>
  DeqScales(const Container& words)
      : DeqScales(detail::contiguous_data(words), static_cast<Index>(words.size())) {}
  template <class Container, IfWord<std::remove_pointer_t<detail::DataOf<const Container>>> = 0,
            detail::IfTemporaryOwner<Container, true> = 0>
  DeqScales(const Container&& words LINSPARSE_LIFETIMEBOUND) : DeqScales(words) {}

  Index size() const { return size_; }
  /// The word that applies to an output column.
  std::uint64_t operator[](Index column) const {
    return words_ == nullptr ? word_ : words_[size_ == 1 ? 0 : column];
  }

 private:
  const std::uint64_t* words_ = nullptr;
  Index size_ = 1;
  std::uint64_t word_ = 0;
};

/// A compressed int8 `[n, k]` weight. The format itself records neither n nor k.
struct CompressedView {
  Bytes weight;
  Bytes index;  ///< The operator's `compressIdx`.
  Index n = 0;
  Index k = 0;
};

}  // namespace linsparse
