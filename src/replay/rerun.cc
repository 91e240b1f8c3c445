#include "replay/rerun.h"

#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "io/blame.h"
#include "io/formats/dump.h"
#include "io/formats/json_document.h"
#include "io/formats/reorder.h"
#include "io/judging.h"
#include "linsparse/atb.h"
#include "linsparse/quantize.h"
#include "replay/examine.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr int kQuantizingElewise = 17;
constexpr int kFloat16Output = 1;
constexpr int kPerChannel = 1;  // A `quantMode`; 0 leaves it undefined, and means the same.

/// An operation's op_param.json, which may be absent and may leave out any key.
struct Parameters {
  explicit Parameters(const Operation& operation) {
    json.SetObject();
    const std::optional<Path> path = operation.parameters_file();
    if (!path) return;
    file = *path;
    json = read_json_document(file);
    if (!json.IsObject()) fail_at({file}, Status::invalid_file, "expected an object");
  }

  /// A flag may be written as 0 or 1.
  template <class T>
  T get(const char* key, T otherwise) const {
    const auto member = json.FindMember(key);
    if (member == json.MemberEnd()) return otherwise;
    constexpr bool kIsFlag = std::is_same_v<T, bool>;
    const rapidjson::Value& value = member->value;
    if (kIsFlag && value.IsBool()) return value.GetBool();
    const double number = value.IsNumber() ? value.GetDouble() : NAN;
    if (number < std::numeric_limits<T>::min() || number > std::numeric_limits<T>::max() ||
        number != std::floor(number)) {
      std::string found = json_text(value);
      found.pop_back();
      fail_at({file}, Status::invalid_param, "{}: expected {}, found {}", key,
              kIsFlag ? "true or false" : "a small whole number", excerpt(found));
    }
    return static_cast<T>(number);
  }

  Path file;
  rapidjson::Document json;
};

Tensor required_input(const Operation& operation, int number, std::string_view argument) {
  if (operation.has_input(number)) return operation.input(number);
  fail(Status::invalid_file, "intensor{}.bin ({}) is in neither before/ nor after/", number,
       argument);
}

Operands linear_sparse_call(const Operation& operation, const Parameters& given) {
  atb::LinearSparseParam param;
  param.transposeA = given.get("transposeA", param.transposeA);
  param.transposeB = given.get("transposeB", param.transposeB);
  param.tilingK = given.get("tilingK", param.tilingK);
  param.tilingN = given.get("tilingN", param.tilingN);
  try {
    const atb::LinearSparseOperation accepted(param);
  } catch (const Error& error) {
    throw error.in(given.file);
  }
  return {required_input(operation, 0, "x"), required_input(operation, 1, "weight"),
          required_input(operation, 2, "bias"), required_input(operation, 3, "deqScale"),
          required_input(operation, 4, "compressIdx")};
}

/// The `[n, k]` matrix that a Linear operation's weight stands for.
Tensor plain_weight(const Tensor& weight, bool rows_are_n, Index n, Index k) {
  const Index rows = rows_are_n ? n : k;
  const Index cols = rows_are_n ? k : n;
  if (weight.shape() == nz_shape(rows, cols)) {
    weight.expect("weight", {Dtype::int8});
    return from_layout(weight, {n, k}, {!rows_are_n, /*nz=*/true});
  }
  if (weight.shape() != Shape{rows, cols} && weight.shape() != Shape{1, rows, cols}) {
    weight.refuse(Status::invalid_tensor_dim, "weight",
                  text("expected shape {} for n = {} and k = {}, or {} as NZ stores it, found {}",
                       to_string({rows, cols}), n, k, to_string(nz_shape(rows, cols)),
                       to_string(weight.shape())));
  }
  if (rows_are_n) return {weight.dtype(), {n, k}, weight.bytes(), weight.file()};
  return from_layout(weight, {n, k}, {/*transposed=*/true, false});
}

/// Sets `call`, unless the operation is skipped.
Skip read_linear(const Operation& operation, const Parameters& given,
                 std::optional<Operands>& call) {
  constexpr std::string_view kNotInt8 = "not from int8 to float16";
  if (given.get("outDataType", kFloat16Output) != kFloat16Output) return kNotInt8;
  // A dump that was saved without inputs or parameters does not show what kind of Linear this is.
  if (!given.json.HasMember("outDataType") && !operation.has_input(0))
    return "its inputs are unknown";
  const Tensor x = required_input(operation, 0, "x");
  if (x.dtype() != Dtype::int8) return kNotInt8;
  const Tensor weight = required_input(operation, 1, "weight");
  const bool is_batched = weight.rank() > 2 && weight.shape().front() != 1;
  if (is_batched || given.get("transposeA", false) || given.get("enAccum", false) ||
      given.get("matmulType", 0) != 0 || given.get("quantMode", kPerChannel) > kPerChannel) {
    return "not a plain product with a scale for each column";
  }

  const bool has_bias = given.get("hasBias", true);
  const Tensor deq_scale = required_input(operation, has_bias ? 3 : 2, "deqScale");
  const Tensor bias = has_bias ? required_input(operation, 2, "bias")
                               : Tensor::adopt(std::vector<std::int32_t>(deq_scale.size()));
  const Tensor dense = plain_weight(weight, given.get("transposeB", true), bias.size(),
                                    x.matrix<std::int8_t>().cols());
  call = Operands{x, dense, bias, deq_scale, {}, /*is_dense=*/true};
  return {};
}

Skip rerun_elewise(const Operation& operation, const Parameters& given, const Tolerance& tolerance,
                   Result& result) {
  if (!given.json.HasMember("elewiseType")) {
    // No other type takes a float16 x and, third, an int8.
    const bool quantizes = operation.has_input(0) && operation.has_input(2) &&
                           operation.input(0).dtype() == Dtype::float16 &&
                           operation.input(2).dtype() == Dtype::int8;
    if (!quantizes) return "its elewiseType is unknown";
  }
  if (given.get("elewiseType", kQuantizingElewise) != kQuantizingElewise) return "not quantising";

  const Tensor x = required_input(operation, 0, "x");
  const Tensor scale = required_input(operation, 1, "scale");
  const Tensor actual = operation.output();
  std::optional<Tensor> offset;
  if (operation.has_input(2)) offset = operation.input(2);
  if (offset && offset->size() == 0) offset.reset();
  const Quantization quantization = read_quantization(scale, offset, Runtime::mindie);
  const HalfView rows = x.matrix<Half>("x");
  std::vector<std::int8_t> expected(x.size());
  const Tensor given_offset = offset.value_or(Tensor());
  blaming({{"x", x}, {"input_scale", scale}, {"input_offset", given_offset}}, [&] {
    reference::quantize(rows, quantization, {expected.data(), rows.rows(), rows.cols()});
  });
  record(compare_tensors(actual, Tensor::borrow(expected.data(), x.shape()), tolerance), result);
  return {};
}

}  // namespace

Skip rerun(const Operation& operation, const Tolerance& tolerance, const Options& options,
           Result& result, std::optional<Operands>& call) {
  const std::string kind = operation.kind();
  if (kind == kElewise) return rerun_elewise(operation, Parameters(operation), tolerance, result);
  Skip skip;
  if (kind == "LinearSparseOperation") {
    call = linear_sparse_call(operation, Parameters(operation));
  } else if (kind == "LinearOperation") {
    skip = read_linear(operation, Parameters(operation), call);
  } else {
    skip = "not an operation that linsparse models";
  }
  if (call) judge(*call, operation.output(), tolerance, options, result);
  return skip;
}

}  // namespace linsparse::files
