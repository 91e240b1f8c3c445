// A tensor from a file, or on its way to one.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "linsparse/files/blob.h"
#include "linsparse/shape.h"

namespace Eigen {  // NOLINT(*-identifier-naming)
struct half;       // NOLINT(*-identifier-naming)
}

namespace linsparse::files {

// clang-format off
enum class Dtype {
  boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
  float4_e2m1, float6_e2m3, float6_e3m2,
  float8_e4m3, float8_e5m2, float8_e8m0, float8_e4m3fnuz, float8_e5m2fnuz,
  float16, bfloat16, float32, float64, complex64,
};
// clang-format on

/// As in NumPy and PyTorch, such as "int8".
std::string_view name(Dtype dtype);

template <class T>
constexpr Dtype dtype_of() {
  if constexpr (std::is_same_v<T, Eigen::half>) {
    return Dtype::float16;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Dtype::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8);
    return sizeof(T) == 4 ? Dtype::float32 : Dtype::float64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1   ? Dtype::int8
           : sizeof(T) == 2 ? Dtype::int16
           : sizeof(T) == 4 ? Dtype::int32
                            : Dtype::int64;
  } else {
    static_assert(std::is_unsigned_v<T>);
    return sizeof(T) == 1   ? Dtype::uint8
           : sizeof(T) == 2 ? Dtype::uint16
           : sizeof(T) == 4 ? Dtype::uint32
                            : Dtype::uint64;
  }
}

/// Row-major, little-endian and aligned. Copies are cheap and share the bytes.
class Tensor {
 public:
  Tensor() = default;
  /// Throws unless `bytes` has the right size. Copies them only if they are misaligned. `file`,
  /// and the tensor's `name` in it, go into every error about this tensor.
  Tensor(Dtype dtype, Shape shape, Blob bytes, std::string file = {}, std::string name = {});

  /// Takes over `values`. Without a shape, the tensor has rank 1.
  template <class T>
  static Tensor adopt(std::vector<T> values, const std::optional<Shape>& shape = {}) {
    Shape sizes = shape.value_or(Shape{static_cast<Index>(values.size())});
    return {dtype_of<T>(), std::move(sizes), Blob::adopt(std::move(values))};
  }
  /// Copies an Eigen matrix, in either storage order.
  template <class Dense>
  static Tensor copy(const Dense& matrix) {
    std::vector<typename Dense::Scalar> values(matrix.size());
    const auto& plain = matrix.eval();
    for (Index row = 0; row < plain.rows(); ++row) {
      for (Index col = 0; col < plain.cols(); ++col)
        values[row * plain.cols() + col] = plain(row, col);
    }
    return adopt(std::move(values), Shape{matrix.rows(), matrix.cols()});
  }
  /// Views row-major values that outlive the tensor.
  template <class T>
  static Tensor borrow(const T* values LINSPARSE_LIFETIMEBOUND, const Shape& shape) {
    return borrow(dtype_of<T>(), values, shape);
  }

  Dtype dtype() const { return dtype_; }
  const Shape& shape() const LINSPARSE_LIFETIMEBOUND { return shape_; }
  Index rank() const { return static_cast<Index>(shape_.size()); }
  /// The number of elements.
  Index size() const;
  const Blob& bytes() const LINSPARSE_LIFETIMEBOUND { return bytes_; }
  const std::string& file() const LINSPARSE_LIFETIMEBOUND { return file_; }
  const std::string& name() const LINSPARSE_LIFETIMEBOUND { return name_; }
  /// "FILE" or "FILE:NAME", safe to print.
  std::string source() const;

  /// Throws an `Error` that names this tensor, and the `argument` that it was given as.
  [[noreturn]] void refuse(Status status, std::string_view argument,
                           const std::string& cause) const;
  /// Throws unless the type is one of these.
  void expect(std::string_view argument, std::initializer_list<Dtype> dtypes) const;
  /// Throws unless the shape is this one.
  void expect_shape(std::string_view argument, const Shape& shape) const;

  /// All elements, whatever the shape. Throws unless the type is T. Nothing is ever cast.
  template <class T>
  Span<const T> values(std::string_view argument = {}) const LINSPARSE_LIFETIMEBOUND {
    expect(argument, {dtype_of<T>()});
    return {reinterpret_cast<const T*>(bytes_.data()), size()};
  }
  /// The last dimension as columns, and all others as rows. Throws unless the type is T.
  template <class T>
  MatrixView<const T> matrix(std::string_view argument = {}) const LINSPARSE_LIFETIMEBOUND {
    const Index cols = shape_.empty() ? 1 : shape_.back();
    return {values<T>(argument).data(), cols == 0 ? 0 : size() / cols, cols};
  }
  /// A compressed weight or its index. Throws unless it is int8 or uint8, and of rank 1.
  Bytes byte_string(std::string_view argument = {}) const LINSPARSE_LIFETIMEBOUND;

 private:
  static Tensor borrow(Dtype dtype, const void* values, const Shape& shape);

  Dtype dtype_ = Dtype::int8;
  Shape shape_{0};
  Blob bytes_;
  std::string file_;
  std::string name_;
};

}  // namespace linsparse::files
