// ATB's LinearSparse. Its rules are those of `linsparse::atb::LinearSparseOperation`.
#include "linsparse/linear_sparse.h"

#include "cann/operations/builtin.h"
#include "cann/product.h"

namespace linsparse::cann {
namespace {

constexpr std::size_t kOutputAt = index_at + 1;

atb::LinearSparseParam convert(const vendor::infer::LinearSparseParam& param) {
  atb::LinearSparseParam result{param.transposeA, param.transposeB, param.tilingK, param.tilingN};
  std::copy_n(param.rsv, result.rsv.size(), result.rsv.begin());
  return result;
}

atb::TensorDesc convert(const vendor::TensorDesc& desc) {
  return {static_cast<atb::DataType>(desc.dtype), static_cast<atb::Format>(desc.format),
          shape_of(desc)};
}

std::vector<atb::TensorDesc> convert(const Descs& descs) {
  std::vector<atb::TensorDesc> result;
  result.reserve(descs.size());
  for (const vendor::TensorDesc& desc : descs) result.push_back(convert(desc));
  return result;
}

class LinearSparse final : public SingleKernel {
 public:
  explicit LinearSparse(const vendor::infer::LinearSparseParam& param)
      : SingleKernel("LinearSparseOperation", {"x", "weight", "bias", "deqScale", "compressIdx"}),
        rules_(convert(param)) {}

 private:
  vendor::TensorDesc infer_output(const Descs& inputs) const override {
    return describe(ACL_FLOAT16, rules_.infer_shape(convert(inputs)).shape);
  }

  Plan plan(const Descs& inputs, const vendor::TensorDesc& output) const override {
    rules_.setup(convert(inputs), convert(output));
    const Index n = elements_of(inputs[bias_at]);
    const Index m = elements_of(output) / n;
    const Index k = elements_of(inputs[x_at]) / m;
    const Index weight_bytes = elements_of(inputs[weight_at]);
    const Index index_bytes = elements_of(inputs[index_at]);
    const auto kernel = [=](const Pointers& at, const Options& options) {
      run_product(n, k, [&] {
        linear_sparse({reinterpret_cast<const std::int8_t*>(at[x_at]), m, k},
                      {{at[weight_at], weight_bytes}, {at[index_at], index_bytes}, n, k},
                      {reinterpret_cast<const std::int32_t*>(at[bias_at]), n},
                      {reinterpret_cast<const std::uint64_t*>(at[deq_scale_at]), n},
                      {reinterpret_cast<Half*>(at[kOutputAt]), m, n}, options);
      });
    };
    return {kernel, product_workspace(m, n, k)};
  }

  atb::LinearSparseOperation rules_;
};

}  // namespace
}  // namespace linsparse::cann

template <>
atb::Status atb::CreateOperation(const infer::LinearSparseParam& param, Operation** operation) {
  return linsparse::cann::create_operation("LinearSparseParam", operation, [&] {
    return std::make_unique<linsparse::cann::LinearSparse>(param);
  });
}
