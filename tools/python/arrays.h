// NumPy arrays and torch tensors, in and out. Everything here needs the GIL; the views that it
// returns do not, and last as long as the `Array` that they came from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "python/frameworks.h"

namespace linsparse::python {

/// The memory of a NumPy array, a CPU torch tensor or another buffer. No value is ever converted.
/// The elements are copied only if no view can describe them: when they are unaligned, in the other
/// byte order, or strided in a way that the view asked for cannot be.
class Array {
 public:
  /// Throws an `Error` naming `argument`, which must outlive this, unless `object` is an array.
  Array(std::string_view argument, nb::handle object);

  /// A new row-major array, with undefined values.
  static Array empty(DType dtype, const Shape& shape, Framework framework = Framework::numpy);

  const Shape& shape() const { return shape_; }
  Framework framework() const { return framework_; }
  DType dtype() const { return dtype_; }
  template <class T>
  bool holds() const {
    return dtype_ == kDType<T>;
  }

  /// The Python object, to return it.
  nb::object object() const;

  /// The elements, which must be of type T and of rank 2.
  template <class T>
  MatrixView<const T> matrix() {
    check_rank(2);
    return rows<T>();
  }

  /// The elements, which must be of type T, with every axis but the last flattened into rows.
  template <class T>
  MatrixView<const T> rows() {
    check_dtype(kDType<T>);
    return view<const T>(layout());
  }

  /// The same, for an array that must have this shape.
  template <class T>
  MatrixView<const T> rows(const Shape& shape) {
    const MatrixView<const T> values = rows<T>();
    check_shape(shape);
    return values;
  }

  /// The same, to write to. Throws if that would need a copy, or if elements share an address.
  template <class T>
  MatrixView<T> writable_rows() {
    check_dtype(kDType<T>);
    return view<T>(writable_layout());
  }

  /// The same, of rank 2.
  template <class T>
  MatrixView<T> writable_matrix() {
    check_rank(2);
    return writable_rows<T>();
  }

  /// All the elements, which must be of type T, in row-major order.
  template <class T>
  Span<const T> flat() {
    check_dtype(kDType<T>);
    return {static_cast<const T*>(contiguous_data()), size()};
  }

  /// The same, whatever the type.
  void* contiguous_data();

  /// A weight or an index: int8 or uint8, of rank 1.
  Bytes bytes();
  /// int32, `[n]` or `[1, n]`.
  Bias bias();
  /// uint64 or int64, of any shape.
  Span<const std::uint64_t> words();
  /// Words of shape `[n]`, `[1, n]` or, for one that serves all columns, `[]`.
  DeqScales deq_scales();

  /// Whether the address ranges of the two meet.
  bool may_overlap(const Array& other) const;

  void check_shape(const Shape& expected) const;

  /// Throws an `Error` whose tensor is this argument.
  [[noreturn]] void refuse(Status status, std::string cause) const;
  [[noreturn]] void refuse_dtype(std::string_view expected, std::string_view advice = {}) const;

 private:
  struct Layout {
    Index rows, cols, row_stride, col_stride;  // Strides count elements.
  };
  struct ReleaseBuffer {
    void operator()(Py_buffer* buffer) const;
  };

  template <class T>
  MatrixView<T> view(const Layout& layout) const {
    return {static_cast<T*>(data_), layout.rows, layout.cols, layout.row_stride, layout.col_stride};
  }

  void open_buffer();
  void open_tensor();
  void replace_with_copy();

  Index size() const;
  Index item_size() const { return dtype_.bits / 8; }
  bool is_native() const;
  bool is_contiguous() const;
  std::optional<Index> row_stride() const;
  Layout layout();
  Layout writable_layout();
  std::pair<std::uintptr_t, std::uintptr_t> address_range() const;

  void check_dtype(DType expected) const { check_dtype(expected, expected); }
  void check_dtype(DType expected, DType alternative, std::string_view advice = {}) const;
  void check_rank(std::size_t rank) const;

  std::string_view argument_;
  nb::object object_;
  Framework framework_ = Framework::numpy;
  std::unique_ptr<Py_buffer, ReleaseBuffer> buffer_;  // One of these two pins the memory.
  nb::ndarray<nb::ro> tensor_;
  void* data_ = nullptr;
  DType dtype_{};
  Shape shape_;
  Shape strides_;  // In bytes.
  bool swapped_ = false;
  bool read_only_ = false;
};

}  // namespace linsparse::python
