#include "io/judging.h"

#include "io/blame.h"
#include "io/formats/dtypes.h"
#include "support/text.h"
#include "testing/comparing.h"

namespace linsparse::files {
namespace {

[[noreturn]] void refuse_shape(const Tensor& actual, const Shape& expected,
                               const std::string& other_layout) {
  actual.refuse(
      Status::invalid_tensor_dim, "actual",
      text("expected shape {}, found {}{}", to_string(expected), to_string(actual.shape()),
           other_layout.empty() ? "" : "; the values are right if " + other_layout));
}

template <class T>
Comparison compare_tensors_of(const Tensor& actual, const Tensor& expected,
                              const Tolerance& tolerance) {
  const MatrixView<const T> a = actual.matrix<T>("actual");
  const MatrixView<const T> g = expected.matrix<T>("expected");
  if (actual.shape() != expected.shape()) {
    refuse_shape(actual, expected.shape(),
                 actual.size() == 0 ? "" : testing::other_layout(a, g, tolerance));
  }
  Comparison comparison = compare(a, g, tolerance);
  comparison.shape = expected.shape();
  return comparison;
}

}  // namespace

Comparison compare_tensors(const Tensor& actual, const Tensor& expected,
                           const Tolerance& tolerance) {
  expected.expect("expected", {Dtype::float16, Dtype::int8, Dtype::int32});
  if (expected.size() == 0) {
    expected.refuse(Status::invalid_tensor_size, "the expected tensor",
                    "has no elements: its shape is " + to_string(expected.shape()));
  }
  const auto compare_typed = expected.dtype() == Dtype::int8    ? compare_tensors_of<std::int8_t>
                             : expected.dtype() == Dtype::int32 ? compare_tensors_of<std::int32_t>
                                                                : compare_tensors_of<Half>;
  return compare_typed(actual, expected, tolerance);
}

void with_judge(const Operands& call, const Options& options,
                const std::function<void(const testing::Judge&)>& use) {
  call.output_shape(options.strict);
  const Tensor quantized = call.input ? quantize_tensor(call.x, *call.input, options) : call.x;
  const Int8View x = quantized.matrix<std::int8_t>();
  const Bias bias = call.bias.values<std::int32_t>();
  const std::vector<std::uint64_t> scales = deq_scale_words(call.deq_scale);
  blaming({{"weight", call.weight}, {"index", call.index}, {"deq_scale", call.deq_scale}}, [&] {
    use(call.is_dense ? testing::Judge(x, call.weight.matrix<std::int8_t>(), bias, scales, options)
                      : testing::Judge(x, call.compressed(), bias, scales, options));
  });
}

HalfView output_matrix(const Tensor& actual, const Shape& shape, const testing::Judge& judge) {
  const Span<const Half> values = actual.values<Half>("actual");
  if (actual.shape() != shape) refuse_shape(actual, shape, judge.other_layout(values));
  return actual.matrix<Half>();
}

Verdict Operands::identify(const Tensor& actual, const Options& options) const {
  Verdict verdict;
  with_judge(*this, options, [&](const testing::Judge& judge) {
    verdict = judge.identify(output_matrix(actual, output_shape(), judge));
  });
  return verdict;
}

Verdict identify_sums(const Tensor& sums, const std::optional<Tensor>& bias,
                      const Tensor& deq_scale, const Tensor& actual, const Options& options) {
  const Int32View matrix = sums.matrix<std::int32_t>("sums");
  const std::vector<std::uint64_t> scales = deq_scale_words(deq_scale);
  const Tensor given_bias = bias.value_or(Tensor());
  return blaming({{"sums", sums}, {"bias", given_bias}, {"deq_scale", deq_scale}}, [&] {
    detail::checked_cols("sums", matrix.rows(), matrix.cols());
    if (bias) column_count("bias", bias->shape());
    if (deq_scale.rank() > 0) column_count("deq_scale", deq_scale.shape());
    const testing::Judge judge(matrix, bias ? bias->values<std::int32_t>("bias") : Bias(), scales,
                               options);
    return judge.identify(output_matrix(actual, sums.shape(), judge));
  });
}

}  // namespace linsparse::files
