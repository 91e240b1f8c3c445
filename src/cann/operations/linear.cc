// ATB's Linear, in its int8 form: LinearSparse on a dense weight.
#include "cann/operations/builtin.h"
#include "cann/product.h"
#include "linsparse/layer.h"
#include "support/pages.h"

namespace linsparse::cann {
namespace {

using atb::DataType;
using Param = vendor::infer::LinearParam;

constexpr std::size_t kOutputAt = deq_scale_at + 1;

void check_param(const Param& param) {
  check_reserved("rsv", param.rsv);
  if (param.outDataType != ACL_FLOAT16) {
    mistake(
        text("outDataType: expected ACL_FLOAT16, found {}. Only int8 Linear is emulated, and "
             "on a 310P it gives float16",
             type_name(param.outDataType)));
  }
  const auto require = [](bool holds, std::string_view member, std::string_view expected) {
    if (!holds) mistake(text("{}: int8 Linear on a 310P needs {}", member, expected));
  };
  require(!param.transposeA, "transposeA", "false");
  require(param.transposeB, "transposeB", "true");
  require(param.hasBias, "hasBias", "true");
  require(!param.enAccum, "enAccum", "false");
  require(param.matmulType == Param::MATMUL_UNDEFINED, "matmulType", "MATMUL_UNDEFINED");
  require(param.quantMode <= Param::PER_CHANNEL, "quantMode", "QUANT_UNDEFINED or PER_CHANNEL");
}

void check_input_types(const Descs& inputs) {
  check_type("x", inputs[x_at], {DataType::int8});
  check_type("weight", inputs[weight_at], {DataType::int8},
             {atb::Format::nd, atb::Format::fractal_nz});
  check_type("bias", inputs[bias_at], {DataType::int32});
  check_type("deqScale", inputs[deq_scale_at], {DataType::uint64, DataType::int64});
}

/// The tensor's shape, once its rank is one of the two.
Shape shape_of_rank(std::string_view tensor, const vendor::TensorDesc& desc, std::uint64_t rank,
                    std::uint64_t other_rank) {
  if (desc.shape.dimNum == rank || desc.shape.dimNum == other_rank) return shape_of(desc);
  throw Failure(
      vendor::ERROR_INVALID_TENSOR_DIM_NUM,
      text("{}: expected rank {}{}, found shape {}", tensor, rank,
           other_rank == rank ? "" : text(" or {}", other_rank), to_string(shape_of(desc))));
}

bool is_nz(const vendor::TensorDesc& desc) { return desc.format == ACL_FORMAT_FRACTAL_NZ; }

/// Checks the inputs' shapes, and returns the output's.
Shape checked_output_shape(const Descs& inputs) {
  const Shape x = shape_of_rank("x", inputs[x_at], 2, 3);
  const Shape weight =
      shape_of_rank("weight", inputs[weight_at], 2, is_nz(inputs[weight_at]) ? 4 : 2);
  const Index k = x.back();
  const Index n = weight[weight.size() - 2];
  const bool fits = weight.size() == 2 ? weight[1] == k
                                       : weight[0] == 1 && weight[1] * kNzStripBytes == k &&
                                             n % kNzRowUnit == 0 && weight[3] == kNzStripBytes;
  if (!fits) {
    fail(Status::invalid_tensor_dim,
         "weight: expected [n, k], or in NZ [1, k / 32, n, 32] with n a multiple of 16, for x's "
         "k = {}, found {}",
         k, to_string(weight));
  }
  for (const auto& [name, at] : {std::pair{"bias", bias_at}, {"deqScale", deq_scale_at}}) {
    const Shape shape = shape_of_rank(name, inputs[at], 1, 2);
    if (column_count(name, shape) != n) {
      fail(Status::invalid_tensor_dim, "{}: expected the weight's n = {} values, found shape {}",
           name, n, to_string(shape));
    }
  }
  return output_shape(x, n);
}

class Linear final : public SingleKernel {
 public:
  explicit Linear(const Param& param)
      : SingleKernel("LinearOperation", {"x", "weight", "bias", "deqScale"}) {
    check_param(param);
  }

 private:
  vendor::TensorDesc infer_output(const Descs& inputs) const override {
    check_input_types(inputs);
    return describe(ACL_FLOAT16, checked_output_shape(inputs));
  }

  Plan plan(const Descs& inputs, const vendor::TensorDesc& output) const override {
    check_input_types(inputs);
    check_type("output", output, {DataType::float16});
    const Shape expected = checked_output_shape(inputs);
    atb::check_output_shape(
        "output", shape_of_rank("output", output, expected.size(), expected.size()), expected);

    const Index n = expected.back();
    const Index m = elements_of(output) / n;
    const Index k = elements_of(inputs[x_at]) / m;
    const bool nz = is_nz(inputs[weight_at]);
    const auto kernel = [=](const Pointers& at, const Options& options) {
      const std::uint8_t* weight = at[weight_at];
      std::optional<Pages> row_major;
      if (nz) {
        expect_writes(row_major.emplace(n * k).data(), n * k, n * k);
        from_nz(weight, n, k, row_major->data());
        weight = row_major->data();
      }
      run_product(n, k, [&] {
        Layer::from_dense({reinterpret_cast<const std::int8_t*>(weight), n, k},
                          {reinterpret_cast<const std::int32_t*>(at[bias_at]), n},
                          {reinterpret_cast<const std::uint64_t*>(at[deq_scale_at]), n}, options)
            .run(Int8View(reinterpret_cast<const std::int8_t*>(at[x_at]), m, k),
                 {reinterpret_cast<Half*>(at[kOutputAt]), m, n});
      });
    };
    return {kernel, product_workspace(m, n, k), nz ? nz_size(n, k) : 0};
  }
};

}  // namespace
}  // namespace linsparse::cann

template <>
atb::Status atb::CreateOperation(const infer::LinearParam& param, Operation** operation) {
  return linsparse::cann::create_operation(
      "LinearParam", operation, [&] { return std::make_unique<linsparse::cann::Linear>(param); });
}
