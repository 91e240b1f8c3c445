#include "linsparse/files/operands.h"

#include <cmath>
#include <cstdlib>
#include <system_error>

#include "io/arguments.h"
#include "io/blame.h"
#include "io/formats/dtypes.h"
#include "io/formats/npy.h"
#include "linsparse/blocks.h"
#include "linsparse/layer.h"
#include "linsparse/linear_sparse.h"
#include "support/matrix_layout.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

Index scale_count(const Tensor& deq_scale) {
  if (deq_scale.rank() == 0) return 1;
  return blaming({{"deq_scale", deq_scale}},
                 [&] { return column_count("deq_scale", deq_scale.shape()); });
}

/// Advice for a dense weight whose shape is not `[n, k]`, but is how some kernels store one.
std::string layout_advice(const Shape& found, Index k) {
  if (found.size() == 2 && found[0] == k)
    return "; if it is [k, n], append :transposed to its name";
  if (found.size() > 2 && found.back() == nz_band_cols(1)) {
    return "; if it is in NZ layout, append :nz to its name";
  }
  return "";
}

Index n_without_bias(const Tensor& deq_scale) {
  if (scale_count(deq_scale) == 1) {
    deq_scale.refuse(Status::invalid_tensor_dim, "deq_scale",
                     "one scale and no bias fit any n; give a scale for each column, or a bias");
  }
  return scale_count(deq_scale);
}

}  // namespace

Shape Operands::output_shape(bool strict) const {
  if (!input && x.dtype() == Dtype::float16) {
    x.refuse(Status::invalid_tensor_ini_match, "x",
             "expected int8, found float16, which needs an input scale");
  }
  x.expect("x", {input ? Dtype::float16 : Dtype::int8});
  if (!is_dense) weight.byte_string("weight");
  bias.expect("bias", {Dtype::int32});
  deq_scale.expect("deq_scale", {Dtype::uint64, Dtype::int64, Dtype::float32});
  if (!is_dense) index.byte_string("index");
  // x is checked with an n that is always allowed, so that a fault in n is not put down to it.
  constexpr Index kAllowedN = 128;
  blaming({{"x", x}}, [&] { linsparse::output_shape(x.shape(), kAllowedN, strict); });
  Shape shape = blaming({{"bias", bias}}, [&] {
    return linsparse::output_shape(x.shape(), column_count("bias", bias.shape()), strict);
  });
  const Shape dense{shape.back(), x.shape().back()};
  if (is_dense) weight.expect("weight", {Dtype::int8});
  if (is_dense && weight.shape() != dense) {
    weight.refuse(
        Status::invalid_tensor_dim, "weight",
        text("expected a dense [n, k] = {}, to fit the bias and x, found {}{}", to_string(dense),
             to_string(weight.shape()), layout_advice(weight.shape(), dense[1])));
  }
  if (const Index scales = scale_count(deq_scale); scales != dense[0] && scales != 1) {
    deq_scale.refuse(
        Status::invalid_tensor_dim, "deq_scale",
        text("expected n = {} values like the bias, or one, found {}", dense[0], scales));
  }
  return shape;
}

CompressedView Operands::compressed() const {
  const Index n = output_shape().back();
  return {weight.byte_string("weight"), index.bytes(), n, x.shape().back()};
}

Tensor Operands::run(const Options& options) const {
  const Shape shape = output_shape(options.strict);
  const Tensor quantized = input ? quantize_tensor(x, *input, options) : x;
  const Int8View rows = quantized.matrix<std::int8_t>();
  const std::vector<std::uint64_t> scales = deq_scale_words(deq_scale);
  return blaming({{"weight", weight}, {"index", index}, {"deq_scale", deq_scale}}, [&] {
    if (!is_dense) check_index(compressed());  // Before allocating for an n that may be wrong.
    const auto [bytes, data] = Blob::allocate(byte_count(Dtype::float16, shape));
    const MatrixView<Half> output(reinterpret_cast<Half*>(data), rows.rows(), shape.back());
    if (is_dense) {
      Layer::from_dense(weight.matrix<std::int8_t>(), bias.values<std::int32_t>(), scales, options)
          .run(rows, output);
    } else {
      linear_sparse(rows, compressed(), bias.values<std::int32_t>(), scales, output, options);
    }
    return Tensor(Dtype::float16, shape, bytes);
  });
}

std::optional<double> read_number(const std::string& argument) {
  // Without hexadecimal, in which users would write a word's bits and not its value.
  if (argument.empty() || argument.find_first_of("xX") != std::string::npos) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(argument.c_str(), &end);
  return *end == '\0' ? std::optional(number) : std::nullopt;
}

Tensor load_deq_scale(const std::string& argument, std::optional<Index> n) {
  if (const std::optional<double> number = read_number(argument)) {
    const auto multiplier = static_cast<float>(*number);
    if (!std::isfinite(multiplier) || (multiplier == 0 && *number != 0)) {
      fail(Status::invalid_scale, "deq_scale: expected a number within float32's range, found {}",
           argument);
    }
    return Tensor::adopt(std::vector{multiplier});
  }
  if (!is_untyped(argument)) return load_tensor(argument);
  const Tensor floats = load_tensor(argument, {Dtype::float32});
  if (!n || (n == 2 && floats.size() == 2)) {
    floats.refuse(Status::invalid_tensor_ini_match, "deq_scale",
                  "may hold words or twice as many float32; append :uint64 or :float32");
  }
  return floats.size() == n || floats.size() == 1 ? floats : load_tensor(argument, {Dtype::uint64});
}

Operands load_case(const Path& folder) {
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error)) {
    fail_system(folder, "open the case folder", error ? error.value() : ENOTDIR);
  }
  return {read_npy(folder / "x.npy"), read_npy(folder / "weight.npy"),
          read_npy(folder / "bias.npy"), read_npy(folder / "deq_scale.npy"),
          read_npy(folder / "index.npy")};
}

Operands load_operands(const OperandFiles& files) {
  Operands operands;
  operands.input = files.input;
  operands.is_dense = files.index.empty();

  RawLayout raw_x{files.input ? Dtype::float16 : Dtype::int8, std::nullopt};
  if (files.k) raw_x.shape = {kDerived, *files.k};
  const Tensor& x = operands.x = load_tensor(files.x, raw_x);
  const Index k = x.rank() == 0 ? 1 : x.shape().back();
  if (files.k && k != *files.k) {
    x.refuse(Status::invalid_tensor_dim, "x",
             text("expected k = {} columns, found shape {}", *files.k, to_string(x.shape())));
  }

  blaming({{"x", x}}, [&] { output_shape(x.shape(), 1); });

  std::optional<Index> n;
  if (!files.bias.empty()) {
    operands.bias = load_tensor(files.bias, {Dtype::int32});
    n = operands.bias.size();
  }
  if (operands.is_dense) {
    operands.weight = load_tensor(files.weight, {Dtype::int8, Shape{kDerived, k}});
    const Tensor& weight = operands.weight;
    if (!n && (weight.rank() != 2 || weight.shape()[1] != k || weight.size() == 0)) {
      weight.refuse(Status::invalid_tensor_dim, "weight",
                    text("expected a dense [n, k] with k = {}, to fit x, found {}{}", k,
                         to_string(weight.shape()), layout_advice(weight.shape(), k)));
    }
    if (!n) n = weight.shape()[0];
  } else {
    operands.weight = load_tensor(files.weight);
    operands.index = load_tensor(files.index);
  }
  operands.deq_scale = load_deq_scale(files.deq_scale, n);
  if (files.bias.empty()) {
    // An error about n names the bias's file, so this one takes the file that n came from.
    const Index size = n ? *n : n_without_bias(operands.deq_scale);
    operands.bias = {Dtype::int32,
                     {size},
                     Blob::adopt(std::vector<std::int32_t>(size)),
                     (n ? operands.weight : operands.deq_scale).file()};
  }
  return operands;
}

}  // namespace linsparse::files
