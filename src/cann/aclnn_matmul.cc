// aclnnMatmulCompressDequant: LinearSparse in two calls.
#include <algorithm>
#include <array>
#include <mutex>

#include "aclnnop/aclnn_matmul_compress_dequant.h"
#include "api/atb_checks.h"
#include "cann/aclnn_tensor.h"
#include "cann/device/failure.h"
#include "cann/device/process_wide.h"
#include "cann/product.h"
#include "format/index.h"
#include "linsparse/linear_sparse.h"

namespace linsparse::cann {
namespace {

constexpr int kShapeInferenceFailed = 561103;
constexpr std::size_t kOutAt = index_at + 1;
constexpr std::size_t kTensorCount = kOutAt + 1;

struct Contract {
  const char* name;
  atb::DataType dtype;
};

constexpr std::array<Contract, kTensorCount> kContracts{{{"x1", atb::DataType::int8},
                                                         {"x2", atb::DataType::int8},
                                                         {"bias", atb::DataType::int32},
                                                         {"deqScale", atb::DataType::uint64},
                                                         {"compressIndex", atb::DataType::int8},
                                                         {"out", atb::DataType::float16}}};

using TensorHandles = std::array<const aclTensor*, kTensorCount>;

/// A tensor whose type is right, and whose sizes and strides are safe to compute with.
struct Argument : AclnnTensor {
  Argument(const Contract& contract, const aclTensor* handle);

  /// Where element `number`, counted in row-major order, lies after the first.
  Index position(Index number) const;
  bool is_dense() const;
  /// For a tensor that may have any strides and offset.
  Operand strided(Access access) const;
  /// For a tensor that the kernel reads as it lies, so its first element must be aligned.
  Operand dense() const;

  template <class T>
  MatrixView<T> matrix(std::uint8_t* first) const {
    return {reinterpret_cast<T*>(first), shape[0], shape[1], strides[0], strides[1]};
  }

  const char* name;
  Index element_size;
  Index count = 1;
};

Argument::Argument(const Contract& contract, const aclTensor* handle)
    : AclnnTensor(find_tensor(handle, contract.name)),
      name(contract.name),
      element_size(atb::element_size(contract.dtype)) {
  atb::check_dtype(name, static_cast<atb::DataType>(dtype), {contract.dtype});
  // In floating point, which cannot overflow.
  double elements = 1;
  auto reach = static_cast<double>(offset);
  bool negative = offset < 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    negative = negative || shape[axis] < 0 || strides[axis] < 0;
    elements *= static_cast<double>(shape[axis]);
    reach += static_cast<double>(shape[axis] > 1 ? strides[axis] : 0) *
             (static_cast<double>(shape[axis]) - 1);
  }
  if (negative || !(std::max(elements, reach) <= static_cast<double>(kMaxElements))) {
    mistake(
        text("{} has shape {}, strides {} and offset {}. None may be negative, or reach past "
             "{} elements",
             name, to_string(shape), to_string(strides), offset, kMaxElements));
  }
  count = static_cast<Index>(elements);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) strides[axis] = 1;  // It is never used, and so may be anything.
  }
}

Index Argument::position(Index number) const {
  Index result = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; number /= shape[axis]) {
    result += number % shape[axis] * strides[axis];
  }
  return result;
}

bool Argument::is_dense() const {
  Index expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
  }
  return true;
}

Operand Argument::strided(Access access) const {
  if (count == 0) return {name, data, {}, access};
  std::vector<Extent::Axis> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back({shape[axis], strides[axis] * element_size});
  }
  if (axes.size() > 2) {  // Only an odd bias, whose gaps are then counted as its own.
    return {name, data, {offset * element_size, (position(count - 1) + 1) * element_size}, access};
  }
  axes.resize(2);
  return {name, data, Extent::strided(offset * element_size, element_size, axes[0], axes[1]),
          access};
}

Operand Argument::dense() const {
  if (!is_dense()) {
    mistake(
        text("{} has shape {} and strides {}, but a card reads it as if it were dense. Copy "
             "it into contiguous memory",
             name, to_string(shape), to_string(strides)));
  }
  if (offset * element_size % kTensorAlignment != 0) {
    mistake(text("{} is not 32-byte aligned: its offset is {} bytes. Use a multiple of 32", name,
                 offset * element_size));
  }
  return {name, data, {offset * element_size, count * element_size}, Access::read};
}

struct Product {
  Argument x, weight, bias, deq_scale, index, out;
  Index n = 0;
  Index k = 0;
};

/// What the first call leaves for the second.
struct Executor {
  TensorHandles tensors;
  std::vector<Operand> operands = {};
  Kernel kernel = {};  ///< None if there is nothing to do.
  Index workspace_size = 0;
};

struct Executors {
  std::mutex mutex;
  Handles<Executor> live;
};

void check_long_enough(const Argument& tensor, Index needed, const Product& product) {
  if (tensor.count >= needed) return;
  mistake(text(
      "{} is too short: it has {} elements ({} bytes), and n = {} and k = {} need {}. "
      "Pass the whole tensor, and compressInfo as {{8, 8, k, n, 1}}",
      tensor.name, tensor.count, tensor.count * tensor.element_size, product.n, product.k, needed));
}

/// An index may be padded, but an entry for one more block shows that n or k is wrong.
void check_no_more_blocks(Bytes weight, Bytes index, Index n, Index k) {
  const Index blocks = block_count(n, k);
  if (entry_count(index) <= blocks) return;
  try {
    format::locate_block(weight, index, blocks);
  } catch (const Error&) {
    return;
  }
  fail(Status::corrupt_index, "the index lists more than the {} blocks of that shape", blocks);
}

void multiply(const Product& product, const Pointers& at, const Options& options) {
  const Index n = product.n;
  const Index k = product.k;
  const auto* bias = reinterpret_cast<const std::int32_t*>(at[bias_at]);
  std::vector<std::int32_t> gathered;
  if (!product.bias.is_dense()) {
    for (Index i = 0; i < n; ++i) gathered.push_back(bias[product.bias.position(i)]);
    bias = gathered.data();
  }
  const Bytes weight(at[weight_at], product.weight.count);
  run_product(n, k, [&] {
    check_no_more_blocks(weight, {at[index_at], product.index.count}, n, k);
    linear_sparse(product.x.matrix<const std::int8_t>(at[x_at]),
                  {weight, {at[index_at], index_size(n, k)}, n, k}, {bias, n},
                  {reinterpret_cast<const std::uint64_t*>(at[deq_scale_at]), n},
                  product.out.matrix<Half>(at[kOutAt]), options);
  });
}

void plan_zeros(const Argument& out, Executor& executor) {
  executor.operands = {out.strided(Access::write)};
  executor.kernel = [out](const Pointers& at, const Options&) {
    const MatrixView<std::uint16_t> values = out.matrix<std::uint16_t>(at[0]);
    for (Index row = 0; row < values.rows(); ++row) {
      for (Index col = 0; col < values.cols(); ++col) values(row, col) = 0;
    }
  };
  executor.workspace_size = kWorkspaceUnit;
}

/// Makes the checks that a card does not.
void plan_product(Product product, const Shape& info, Executor& executor) {
  const auto& [x, weight, bias, deq_scale, index, out, n, k] = product;
  if (info[0] != 8 || info[1] != 8) {
    mistake(text("compressInfo has the tilings {} and {}, but only 8 works. Pass {{8, 8, k, n, 1}}",
                 info[0], info[1]));
  }
  output_shape(x.shape, n);
  check_scale_count(deq_scale.name, deq_scale.count);
  check_long_enough(bias, n, product);
  check_long_enough(deq_scale, n, product);
  check_long_enough(index, index_size(n, k), product);
  executor.operands = {x.strided(Access::read), weight.dense(), bias.strided(Access::read),
                       deq_scale.dense(),       index.dense(),  out.strided(Access::write)};
  executor.workspace_size = product_workspace(x.shape[0], n, k);
  executor.kernel = [shared = std::make_shared<const Product>(std::move(product))](
                        const Pointers& at, const Options& options) {
    multiply(*shared, at, options);
  };
}

Executor plan(const TensorHandles& tensors, const Shape& info) {
  const auto argument = [&](std::size_t i) { return Argument(kContracts.at(i), tensors.at(i)); };
  Product product{argument(x_at),         argument(weight_at), argument(bias_at),
                  argument(deq_scale_at), argument(index_at),  argument(kOutAt)};
  auto& [x, weight, bias, deq_scale, index, out, n, k] = product;
  if (x.shape.size() != 2) mistake(text("x1: expected shape [m, k], found {}", to_string(x.shape)));
  if (weight.shape.size() != 1) {
    mistake(text("x2: expected rank 1, found shape {}", to_string(weight.shape)));
  }
  if (info.size() < 4 || info[2] != x.shape[1]) {
    mistake(text("compressInfo: expected {{8, 8, k, n, 1}} with x1's k = {}, found {}", x.shape[1],
                 to_string(info)));
  }
  k = info[2];
  n = info[3];

  Executor executor{tensors};
  const bool is_empty = x.count == 0 || weight.count == 0;
  if (is_empty && out.count == 0) return executor;
  if (const Shape expected{x.shape[0], n}; out.shape != expected) {
    throw Failure(kShapeInferenceFailed,
                  text("out: expected shape {}, with compressInfo's n, found {}",
                       to_string(expected), to_string(out.shape)));
  }
  if (is_empty) {
    plan_zeros(out, executor);
  } else {
    plan_product(std::move(product), info, executor);
  }
  return executor;
}

void run(const Executor& executor, void* workspace, std::uint64_t workspace_size,
         aclrtStream stream) {
  for (std::size_t i = 0; i < kTensorCount; ++i) {
    find_tensor(executor.tensors.at(i), kContracts.at(i).name);
  }
  if (workspace_size < static_cast<std::uint64_t>(executor.workspace_size)) {
    mistake(
        text("workspaceSize is {}, but the workspace needs {} bytes. Allocate and pass the "
             "size that aclnnMatmulCompressDequantGetWorkspaceSize returned",
             workspace_size, executor.workspace_size));
  }
  if (!executor.kernel) return check_operands(stream, {});
  std::vector<Operand> operands = executor.operands;
  operands.push_back({"workspace", workspace, {0, executor.workspace_size}, Access::scratch});
  launch(stream, "aclnnMatmulCompressDequant", operands, executor.kernel);
}

}  // namespace
}  // namespace linsparse::cann

using namespace linsparse;
using namespace linsparse::cann;

aclnnStatus aclnnMatmulCompressDequantGetWorkspaceSize(
    const aclTensor* x1, const aclTensor* x2, const aclTensor* compress_index,
    const aclTensor* bias, const aclTensor* deq_scale, const aclTensor* /*offset_w*/,
    int /*offset_x*/, const aclIntArray* compress_info, aclTensor* out, uint64_t* workspace_size,
    aclOpExecutor** executor) {
  return guarded(Interface::aclnn, __func__, [&] {
    const TensorHandles tensors{x1, x2, bias, deq_scale, compress_index, out};
    for (std::size_t i = 0; i < kTensorCount; ++i) {
      require_pointer(tensors.at(i), kContracts.at(i).name, kAclnnNullArgument);
    }
    require_pointer(compress_info, "compressInfo", kAclnnNullArgument);
    require_pointer(workspace_size, "workspaceSize", kAclnnNullArgument);
    require_pointer(executor, "executor", kAclnnNullArgument);
    Executor planned = plan(tensors, find_array(compress_info, "compressInfo"));
    *workspace_size = planned.workspace_size;
    Executors& executors = process_wide<Executors>();
    const std::lock_guard lock(executors.mutex);
    *executor = static_cast<aclOpExecutor*>(executors.live.add(std::move(planned)));
  });
}

aclnnStatus aclnnMatmulCompressDequant(void* workspace, uint64_t workspace_size,
                                       aclOpExecutor* handle, aclrtStream stream) {
  return guarded(Interface::aclnn, __func__, [&] {
    require_pointer(handle, "executor", kAclnnNullArgument);
    if (workspace_size > 0) require_pointer(workspace, "workspace", kAclnnNullArgument);
    Executors& executors = process_wide<Executors>();
    const std::lock_guard lock(executors.mutex);
    const Executor* const executor = executors.live.find(handle);
    if (executor == nullptr) {
      mistake(
          "the executor has run already, which freed it, or is no executor. Call "
          "aclnnMatmulCompressDequantGetWorkspaceSize again for each run");
    }
    run(*executor, workspace, workspace_size, stream);
    executors.live.erase(handle);
  });
}
