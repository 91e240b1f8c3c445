#include "linsparse/files/operands.h"

#include <system_error>

#include "io/arguments.h"
#include "io/blame.h"
#include "io/formats/dtypes.h"
#include "io/formats/npy.h"
#include "linsparse/blocks.h"
#include "linsparse/layer.h"
#include "linsparse/linear_sparse.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

Index scale_count(const Tensor& deq_scale) {
  return deq_scale.rank() == 0 ? 1 : column_count("deq_scale", deq_scale.shape());
}

HalfView output_matrix(const Tensor& actual, const Shape& shape) {
  actual.expect_shape("actual", shape);
  return actual.matrix<Half>("actual");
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
  Shape shape = blaming({{"x", x}, {"bias", bias}}, [&] {
    return linsparse::output_shape(x.shape(), column_count("bias", bias.shape()), strict);
  });
  const Shape dense{shape.back(), x.shape().back()};
  if (is_dense) weight.expect("weight", {Dtype::int8});
  if (is_dense && weight.shape() != dense) {
    weight.refuse(Status::invalid_tensor_dim, "weight",
                  text("expected a dense [n, k] = {}, to fit the bias and x, found {}",
                       to_string(dense), to_string(weight.shape())));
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

Verdict Operands::identify(const Tensor& actual, const Options& options) const {
  const HalfView output = output_matrix(actual, output_shape(options.strict));
  const Tensor quantized = input ? quantize_tensor(x, *input, options) : x;
  const auto with = [&](auto weights) {
    return linsparse::identify(quantized.matrix<std::int8_t>(), weights,
                               bias.values<std::int32_t>(), deq_scale_words(deq_scale), output,
                               options);
  };
  return blaming({{"weight", weight}, {"index", index}, {"deq_scale", deq_scale}}, [&] {
    return is_dense ? with(weight.matrix<std::int8_t>()) : with(compressed());
  });
}

Verdict identify_sums(const Tensor& sums, const std::optional<Tensor>& bias,
                      const Tensor& deq_scale, const Tensor& actual, const Options& options) {
  const Int32View matrix = sums.matrix<std::int32_t>("sums");
  return identify(matrix, bias ? bias->values<std::int32_t>("bias") : Bias(),
                  deq_scale_words(deq_scale), output_matrix(actual, sums.shape()), options);
}

Tensor load_deq_scale(const std::string& argument, std::optional<Index> n) {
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

  std::optional<Index> n;
  if (operands.is_dense) {
    operands.weight = load_tensor(files.weight, {Dtype::int8, Shape{kDerived, k}});
    n = operands.weight.matrix<std::int8_t>("weight").rows();
  } else {
    operands.weight = load_tensor(files.weight);
    operands.index = load_tensor(files.index);
  }
  if (!files.bias.empty()) {
    operands.bias = load_tensor(files.bias, {Dtype::int32});
    n = operands.bias.size();
  }
  operands.deq_scale = load_deq_scale(files.deq_scale, n);
  if (files.bias.empty()) {
    operands.bias =
        Tensor::adopt(std::vector<std::int32_t>(n ? *n : n_without_bias(operands.deq_scale)));
  }
  return operands;
}

}  // namespace linsparse::files
