#include "format/checks.h"

#include <tuple>

#include "linsparse/blocks.h"
#include "support/text.h"

namespace linsparse {
namespace {

constexpr Index kStrictMaxM = 256;
constexpr Index kStrictMultiple = 64;
constexpr Index kStrictMinK = 320;
constexpr Index kStrictMinN = 128;

void check_x_cols(Index rows, Index cols, Index k) {
  if (cols != k) {
    fail(Status::invalid_tensor_dim, "x: expected k = {} columns, found shape [{}, {}]", k, rows,
         cols);
  }
}

void check_sizes(Index m, Index n, Index k, bool strict) {
  detail::checked_cols("x", m, k);
  check_weight_shape(n, k, strict);
  detail::checked_cols("output", m, n);
  if (strict && m > kStrictMaxM) {
    fail(Status::invalid_tensor_dim, "strict: expected m to be at most {}, found {}", kStrictMaxM,
         m);
  }
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += text("{}{}", sizes.empty() ? "" : ", ", size);
  return "[" + sizes + "]";
}

Index detail::checked_cols(std::string_view argument, Index rows, Index cols) {
  if (rows <= 0 || cols <= 0) {
    fail(Status::invalid_tensor_size, "{}: expected at least one element, found shape [{}, {}]",
         argument, rows, cols);
  }
  if (rows > kMaxElements / cols) {
    fail(Status::invalid_tensor_dim, "{}: shape [{}, {}] is past the limit of {} elements",
         argument, rows, cols, kMaxElements);
  }
  return cols;
}

void detail::check_shape(std::string_view argument, Index rows, Index cols, Index expected_rows,
                         Index expected_cols) {
  if (rows != expected_rows || cols != expected_cols) {
    fail(Status::invalid_tensor_dim, "{}: expected shape [{}, {}], found [{}, {}]", argument,
         expected_rows, expected_cols, rows, cols);
  }
}

Index column_count(std::string_view argument, const Shape& shape) {
  if (shape.size() != 1 && (shape.size() != 2 || shape[0] != 1)) {
    fail(Status::invalid_tensor_dim, "{}: expected shape [n] or [1, n], found {}", argument,
         to_string(shape));
  }
  return detail::checked_cols(argument, 1, shape.back());
}

Index column_count(Bias bias, DeqScales deq_scale) {
  if (!bias.empty()) return bias.size();
  if (deq_scale.size() == 1) {
    fail(Status::invalid_tensor_dim,
         "n is unknown: no bias and one deq_scale fit any n; pass a bias, or a scale for each "
         "column");
  }
  return deq_scale.size();
}

Shape output_shape(const Shape& x, Index n, bool strict) {
  if (x.size() != 2 && (strict || x.size() != 3)) {
    fail(Status::invalid_tensor_dim, "{}x: expected shape [m, k]{}, found {}",
         strict ? "strict: " : "", strict ? "" : " or [b, m, k]", to_string(x));
  }
  const Index m = x.size() == 2 ? x[0] : detail::checked_cols("x", x[0], x[1]) * x[0];
  check_sizes(m, n, x.back(), strict);
  Shape output = x;
  output.back() = n;
  return output;
}

std::string why_outside_manual(Index n, Index k) {
  for (const auto& [name, size, least] : {std::tuple{"k", k, kStrictMinK}, {"n", n, kStrictMinN}}) {
    if (size % kStrictMultiple == 0 && size >= least) continue;
    return text("expected {} to be a multiple of {} and at least {}, found {}", name,
                kStrictMultiple, least, size);
  }
  return "";
}

void check_weight_shape(Index n, Index k, bool strict) {
  detail::checked_cols("weight", n, k);
  if (k > kMaxK) {
    fail(Status::invalid_tensor_dim,
         "k: expected at most {}, the limit under which a dot product fits int32, found {}", kMaxK,
         k);
  }
  if (!strict) return;
  if (const std::string why = why_outside_manual(n, k); !why.empty()) {
    fail(Status::invalid_tensor_dim, "strict: {}", why);
  }
}

void check_weight_size(Index size, Index n, Index k) {
  if (size > padded_size(n, k)) {
    fail(Status::invalid_tensor_dim,
         "weight: expected at most {} bytes, the padded dense size for n = {} and k = {}, found {}",
         padded_size(n, k), n, k, size);
  }
}

void check_weight(const CompressedView& weight, bool strict) {
  check_weight_shape(weight.n, weight.k, strict);
  if (strict) check_weight_size(weight.weight.size(), weight.n, weight.k);
  check_index(weight);
}

void check_x(Int8View x, Index n, Index k, bool strict) {
  check_x_cols(x.rows(), x.cols(), k);
  check_sizes(x.rows(), n, k, strict);
}

void check_half_product(MatrixView<const Half> x, Index n, Index k, MatrixView<Half> output) {
  check_x_cols(x.rows(), x.cols(), k);
  detail::checked_cols("x", x.rows(), k);
  detail::checked_cols("output", x.rows(), n);
  detail::check_shape("output", output.rows(), output.cols(), x.rows(), n);
}

void check_bias_size(Index size, Index n) {
  if (size != 0 && size != n) {
    fail(Status::invalid_tensor_dim, "bias: expected n = {} values, found {}", n, size);
  }
}

void check_columns(Bias bias, DeqScales deq_scale, Index n, const Numerics& numerics) {
  check_bias(bias, n);
  if (deq_scale.size() != 1 && deq_scale.size() != n) {
    fail(Status::invalid_tensor_dim, "deq_scale: expected n = {} words or one, found {}", n,
         deq_scale.size());
  }
  check_deq_scales(deq_scale, numerics);
}

}  // namespace linsparse
