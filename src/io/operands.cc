#include "io/operands.h"

#include <system_error>

#include "io/npy.h"
#include "io/tensor_argument.h"
#include "linsparse/blocks.h"
#include "linsparse/linear_sparse.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

Index scale_count(const Tensor& deq_scale) {
  return deq_scale.rank() == 0 ? 1 : column_count("deq_scale", deq_scale.shape());
}

// A raw file holds words or float32, for each of n columns or once for all: its size tells which.
Tensor load_deq_scale(const std::string& argument, Index n) {
  if (!is_untyped(argument)) return load_tensor(argument);
  const Tensor floats = load_tensor(argument, {Dtype::float32});
  if (n == 2 && floats.bytes().size() == 8) {
    fail(Status::invalid_tensor_ini_match,
         "deq_scale: {} may hold one word or two float32; append :uint64 or :float32",
         floats.source());
  }
  const Index count = floats.bytes().size() / item_size(Dtype::float32);
  return count == n || count == 1 ? floats : load_tensor(argument, {Dtype::uint64});
}

}  // namespace

Shape Operands::output_shape(bool strict) const {
  x.expect("x", {Dtype::int8});
  weight.byte_string("weight");
  bias.expect("bias", {Dtype::int32});
  deq_scale.expect("deq_scale", {Dtype::uint64, Dtype::int64, Dtype::float32});
  index.byte_string("index");
  const Index n = column_count("bias", bias.shape());
  if (const Index scales = scale_count(deq_scale); scales != n && scales != 1) {
    fail(Status::invalid_tensor_dim,
         "deq_scale: expected n = {} values like the bias, or one, found {}", n, scales);
  }
  return linsparse::output_shape(x.shape(), n, strict);
}

CompressedView Operands::compressed() const {
  const Index n = output_shape().back();
  return {weight.bytes(), index.bytes(), n, x.shape().back()};
}

Tensor Operands::run(const Options& options) const {
  const Shape shape = output_shape(options.strict);
  const CompressedView view = compressed();
  check_index(view);  // Before allocating for an n that may be wrong.
  const Int8View rows = x.matrix<std::int8_t>("x");
  const auto [bytes, data] = Blob::allocate(byte_count(Dtype::float16, shape, "output"));
  linear_sparse(rows, view, bias.values<std::int32_t>("bias"), deq_scale_words(deq_scale),
                {reinterpret_cast<Half*>(data), rows.rows(), view.n}, options);
  return {Dtype::float16, shape, bytes};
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

Operands load_operands(const OperandArguments& arguments) {
  Operands operands;
  const auto k = arguments.k;
  operands.x = load_tensor(arguments.x,
                           {Dtype::int8, k ? std::optional(Shape{kDerived, *k}) : std::nullopt});
  if (k && (operands.x.rank() == 0 || operands.x.shape().back() != *k)) {
    fail(Status::invalid_tensor_dim, "x: expected k = {} columns, found shape {} in {}", *k,
         to_string(operands.x.shape()), operands.x.source());
  }
  operands.weight = load_tensor(arguments.weight);
  operands.bias = load_tensor(arguments.bias, {Dtype::int32});
  operands.deq_scale = load_deq_scale(arguments.deq_scale, operands.bias.size());
  operands.index = load_tensor(arguments.index);
  return operands;
}

}  // namespace linsparse::files
