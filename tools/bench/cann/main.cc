// Times the card's interfaces against `linear_sparse` on the same operands. The calls take turns,
// so that a noisy spell hits them alike, and the table shows medians.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <vector>

#include "aclnnop/aclnn_matmul_compress_dequant.h"
#include "atb/atb_infer.h"
#include "linsparse/compress.h"
#include "linsparse/generate.h"
#include "linsparse/linear_sparse.h"

namespace {

using linsparse::Index;
using Call = std::function<void()>;

/// The library has printed the cause.
void check(int status) {
  if (status != 0) std::exit(1);
}

void* allocate(std::size_t size) {
  void* block = nullptr;
  check(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
  return block;
}

atb::Tensor upload(aclDataType dtype, const linsparse::Shape& shape, const void* values) {
  atb::Tensor tensor{{dtype, ACL_FORMAT_ND, {}}};
  for (const Index size : shape) tensor.desc.shape.dims[tensor.desc.shape.dimNum++] = size;
  tensor.dataSize = atb::Utils::GetTensorSize(tensor);
  tensor.deviceData = allocate(tensor.dataSize);
  check(aclrtMemcpy(tensor.deviceData, tensor.dataSize, values, tensor.dataSize,
                    ACL_MEMCPY_HOST_TO_DEVICE));
  return tensor;
}

aclTensor* view_of(const atb::Tensor& tensor) {
  const atb::Dims& shape = tensor.desc.shape;
  return aclCreateTensor(shape.dims, shape.dimNum, tensor.desc.dtype, nullptr, 0, ACL_FORMAT_ND,
                         shape.dims, shape.dimNum, tensor.deviceData);
}

/// The median microseconds of each call. A turn is a call that warms the caches, and one that
/// counts.
std::vector<double> time_in_turns(const std::vector<Call>& calls) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::vector<double>> times(calls.size());
  for (const auto end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      calls[i]();
      const auto start = Clock::now();
      calls[i]();
      times[i].push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::sort(each.begin(), each.end());
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

void print_row(Index m, Index n, Index k, int more_blocks, atb::Context* context) {
  const auto x = linsparse::random_matrix(m, k, linsparse::Distribution::uniform, 1);
  const linsparse::Compressed weight =
      linsparse::compress(linsparse::random_matrix(n, k, linsparse::Distribution::lowbit, 2));
  const auto bias = linsparse::random_bias(n, 3);
  const auto scales = linsparse::random_deq_scales(n, 4);
  linsparse::HalfMatrix output(m, n);
  const Call direct = [&] { linsparse::linear_sparse(x, weight, bias, scales, output); };
  direct();

  const atb::VariantPack pack{
      {upload(ACL_INT8, {m, k}, x.data()),
       upload(ACL_INT8, {static_cast<Index>(weight.weight.size())}, weight.weight.data()),
       upload(ACL_INT32, {n}, bias.data()), upload(ACL_UINT64, {n}, scales.data()),
       upload(ACL_INT8, {static_cast<Index>(weight.index.size())}, weight.index.data())},
      {upload(ACL_FLOAT16, {m, n}, output.data())}};
  atb::Operation* operation = nullptr;
  std::uint64_t size = 0;
  check(atb::CreateOperation(atb::infer::LinearSparseParam(), &operation));
  check(operation->Setup(pack, size, context));
  auto* const workspace = static_cast<std::uint8_t*>(allocate(size));
  aclrtStream stream = context->GetExecuteStream();
  const Call through_atb = [&] {
    check(operation->Setup(pack, size, context));
    check(operation->Execute(pack, workspace, size, context));
    check(aclrtSynchronizeStream(stream));
  };

  std::vector<aclTensor*> in(pack.inTensors.size());
  std::transform(pack.inTensors.begin(), pack.inTensors.end(), in.begin(), view_of);
  aclTensor* const out = view_of(pack.outTensors[0]);
  const std::int64_t info_values[] = {8, 8, k, n, 1};
  const aclIntArray* const info = aclCreateIntArray(info_values, 5);
  const Call through_aclnn = [&] {
    aclOpExecutor* executor = nullptr;
    check(aclnnMatmulCompressDequantGetWorkspaceSize(in[0], in[1], in[4], in[2], in[3], nullptr, 0,
                                                     info, out, &size, &executor));
    check(aclnnMatmulCompressDequant(workspace, size, executor, stream));
    check(aclrtSynchronizeStream(stream));
  };

  std::vector<void*> blocks(more_blocks);
  for (void*& block : blocks) block = allocate(64);
  const std::vector<double> times = time_in_turns({direct, through_atb, through_aclnn});
  fmt::print("| {} | {} × {} | {} | {:.1f} |", m, n, k, more_blocks, times[0]);
  for (const double time : {times[1], times[2]}) {
    fmt::print(" {:.1f} ({:+.1f}, {:.2f}×) |", time, time - times[0], time / times[0]);
  }
  fmt::print("\n");
  for (void* const block : blocks) check(aclrtFree(block));
  check(atb::DestroyOperation(operation));
}

template <class Param>
void print_operation(const char* name, const Param& param, const atb::SVector<atb::Tensor>& inputs,
                     atb::Context* context) {
  atb::Operation* operation = nullptr;
  check(atb::CreateOperation(param, &operation));
  atb::SVector<atb::TensorDesc> descs;
  atb::SVector<atb::TensorDesc> outputs;
  for (const atb::Tensor& input : inputs) descs.push_back(input.desc);
  check(operation->InferShape(descs, outputs));
  const std::uint64_t bytes = atb::Utils::GetTensorSize(outputs[0]);
  const atb::VariantPack pack{inputs, {{outputs[0], allocate(bytes), nullptr, bytes}}};
  std::uint64_t size = 0;
  check(operation->Setup(pack, size, context));
  auto* const workspace = static_cast<std::uint8_t*>(allocate(size + 1));
  const Call call = [&] {
    check(operation->Execute(pack, workspace, size, context));
    check(aclrtSynchronizeStream(context->GetExecuteStream()));
  };
  fmt::print("| {} | {:.0f} |\n", name, time_in_turns({call})[0]);
  check(atb::DestroyOperation(operation));
}

void print_other_operations(atb::Context* context) {
  constexpr Index kSize = 4096;
  constexpr Index kRows = 256;
  const auto dense = linsparse::random_matrix(kSize, kSize, linsparse::Distribution::lowbit, 2);
  const linsparse::Matrix<float> floats = dense.topRows(kRows).cast<float>() / 7;
  const linsparse::HalfMatrix halves = floats.cast<linsparse::Half>();
  const linsparse::Half scale(0.1F);
  const atb::Tensor x = upload(ACL_FLOAT16, {kRows, kSize}, halves.data());
  atb::SVector<atb::Tensor> linear_inputs{
      upload(ACL_INT8, {16, kSize}, dense.data()), upload(ACL_INT8, {kSize, kSize}, dense.data()),
      upload(ACL_INT32, {kSize}, linsparse::random_bias(kSize, 3).data()),
      upload(ACL_UINT64, {kSize}, linsparse::random_deq_scales(kSize, 4).data())};

  fmt::print("\n| operation | µs |\n| --- | --- |\n");
  atb::infer::LinearParam linear;
  linear.outDataType = ACL_FLOAT16;
  print_operation("Linear, m = 16, 4096 × 4096 in ND", linear, linear_inputs, context);
  const atb::infer::TransdataParam transdata{atb::infer::TransdataParam::ND_TO_FRACTAL_NZ};
  print_operation("Transdata, int8 4096 × 4096", transdata, {linear_inputs[1]}, context);
  linear_inputs[1].desc.format = ACL_FORMAT_FRACTAL_NZ;
  print_operation("Linear, m = 16, 4096 × 4096 in NZ", linear, linear_inputs, context);
  atb::infer::ElewiseParam elewise;
  elewise.elewiseType = atb::infer::ElewiseParam::ELEWISE_QUANT_PER_CHANNEL;
  print_operation("quantising 256 × 4096", elewise, {x, upload(ACL_FLOAT16, {1}, &scale), {}},
                  context);
  elewise.elewiseType = atb::infer::ElewiseParam::ELEWISE_CAST;
  elewise.outTensorType = ACL_FLOAT16;
  print_operation("casting 256 × 4096 to float16", elewise,
                  {upload(ACL_FLOAT, {kRows, kSize}, floats.data())}, context);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  aclrtStream stream = nullptr;
  atb::Context* context = nullptr;
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  check(atb::CreateContext(&context));
  check(context->SetExecuteStream(stream));
  fmt::print("| m | n × k | other live blocks | `linear_sparse`, µs | ATB, µs | aclnn, µs |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  for (const int more_blocks : {0, 100'000}) print_row(1, 128, 320, more_blocks, context);
  for (const Index m : {1, 16, 256}) print_row(m, 4096, 4096, 0, context);
  print_other_operations(context);
}
