// What the tests of linsparse::cann share: a device with a stream, tensors on it, and a layer.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "atb/atb_infer.h"
#include "linsparse/compress.h"
#include "linsparse/generate.h"
#include "linsparse/reference.h"

namespace card_test {

using linsparse::Index;
using linsparse::Shape;
using Bits = std::vector<std::uint16_t>;

#define EXPECT_OK(call) EXPECT_EQ(call, 0)

/// Checks a failure's status, and that its text has these parts and was printed, as one line.
#define EXPECT_REPORT(call, status, ...) \
  EXPECT_TRUE(is_reported([&] { return call; }, status, {__VA_ARGS__}))

template <class Call>
::testing::AssertionResult is_reported(const Call& call, int status,
                                       const std::vector<std::string>& parts) {
  const std::string before = ::testing::internal::GetCapturedStderr();
  ::testing::internal::CaptureStderr();
  const int found = call();
  const std::string printed = ::testing::internal::GetCapturedStderr();
  ::testing::internal::CaptureStderr();
  const char* const kept = aclGetRecentErrMsg();
  const std::string message = kept == nullptr ? "" : kept;
  const auto is_there = [&](const std::string& part) { return message.find(part) != message.npos; };
  if (found == status && before.empty() && printed == "linsparse: " + message + "\n" &&
      std::all_of(parts.begin(), parts.end(), is_there)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << found << ", text \"" << message
                                       << "\", printed \"" << before << printed << '"';
}

inline atb::TensorDesc desc_of(aclDataType dtype, const Shape& shape,
                               aclFormat format = ACL_FORMAT_ND) {
  atb::TensorDesc desc{dtype, format, {}};
  for (const std::int64_t size : shape) desc.shape.dims[desc.shape.dimNum++] = size;
  return desc;
}

inline Shape shape_of(const atb::TensorDesc& desc) {
  return {desc.shape.dims, desc.shape.dims + desc.shape.dimNum};
}

inline void* device_block(std::size_t size) {
  void* block = nullptr;
  EXPECT_OK(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
  return block;
}

inline std::uint8_t* device_bytes(std::size_t size) {
  return static_cast<std::uint8_t*>(device_block(size));
}

inline std::uint8_t* pinned_bytes(std::size_t size) {
  void* block = nullptr;
  EXPECT_OK(aclrtMallocHost(&block, size));
  return static_cast<std::uint8_t*>(block);
}

inline aclError copy(void* target, const void* source, std::size_t size) {
  return aclrtMemcpy(target, size, source, size, ACL_MEMCPY_DEFAULT);
}

inline aclError copy_on(aclrtStream stream, void* target, const void* source, std::size_t size) {
  return aclrtMemcpyAsync(target, size, source, size, ACL_MEMCPY_DEFAULT, stream);
}

/// A tensor on the device, filled from `values` unless that is null.
inline atb::Tensor tensor_of(const atb::TensorDesc& desc, const void* values = nullptr) {
  const std::uint64_t size = atb::Utils::GetTensorSize(desc);
  const atb::Tensor tensor{desc, device_block(size), nullptr, size};
  if (values != nullptr) {
    EXPECT_OK(copy(tensor.deviceData, values, size));
  }
  return tensor;
}

template <class T = std::uint16_t>
std::vector<T> download(const atb::Tensor& tensor) {
  std::vector<T> values(tensor.dataSize / sizeof(T));
  EXPECT_OK(copy(values.data(), tensor.deviceData, tensor.dataSize));
  return values;
}

inline Bits bits_of(const linsparse::HalfMatrix& matrix) {
  Bits bits(matrix.size());
  std::memcpy(bits.data(), matrix.data(), 2 * bits.size());
  return bits;
}

using OwnedOperation = std::unique_ptr<atb::Operation>;

template <class Param>
atb::Operation* create(const Param& param) {
  atb::Operation* operation = nullptr;
  EXPECT_OK(CreateOperation(param, &operation));
  return operation;
}

inline atb::infer::ElewiseParam quantize_param() {
  atb::infer::ElewiseParam param;
  param.elewiseType = atb::infer::ElewiseParam::ELEWISE_QUANT_PER_CHANNEL;
  return param;
}

inline atb::infer::ElewiseParam cast_param(aclDataType result) {
  atb::infer::ElewiseParam param;
  param.elewiseType = atb::infer::ElewiseParam::ElewiseType::ELEWISE_CAST;
  param.outTensorType = result;
  return param;
}

/// Seeded operands of LinearSparse, on the host.
struct HostLayer {
  HostLayer(Index rows, Index columns, Index depth) : m(rows), n(columns), k(depth) {}

  Bits expected(const linsparse::Numerics& numerics = {}) const {
    return bits_of(linsparse::reference::linear(x, dense, bias, scales, numerics));
  }

  /// In ATB's order, with an output.
  atb::VariantPack upload() const {
    return {{tensor_of(desc_of(ACL_INT8, {m, k}), x.data()),
             tensor_of(desc_of(ACL_INT8, {Index(weight.weight.size())}), weight.weight.data()),
             tensor_of(desc_of(ACL_INT32, {n}), bias.data()),
             tensor_of(desc_of(ACL_UINT64, {n}), scales.data()),
             tensor_of(desc_of(ACL_INT8, {Index(weight.index.size())}), weight.index.data())},
            {tensor_of(desc_of(ACL_FLOAT16, {m, n}))}};
  }

  Index m;
  Index n;
  Index k;
  linsparse::Int8Matrix x = linsparse::random_matrix(m, k, linsparse::Distribution::uniform, 1);
  linsparse::Int8Matrix dense = linsparse::random_matrix(n, k, linsparse::Distribution::bell, 2);
  linsparse::Compressed weight = linsparse::compress(dense);
  std::vector<std::int32_t> bias = linsparse::random_bias(n, 3);
  std::vector<std::uint64_t> scales = linsparse::random_deq_scales(n, 4);
};

/// Setup, a new workspace and Execute.
inline atb::Status queue(atb::Operation& operation, const atb::VariantPack& pack,
                         atb::Context* context) {
  std::uint64_t size = 0;
  if (const atb::Status status = operation.Setup(pack, size, context)) return status;
  return operation.Execute(pack, size > 0 ? device_bytes(size) : nullptr, size, context);
}

/// A test fails if it prints anything that no EXPECT_REPORT expects. Like the vendor's samples,
/// the tests leak their blocks, and destroy the stream before the context that holds it.
class OnCard : public ::testing::Test {
 protected:
  void SetUp() override {
    ::testing::internal::CaptureStderr();
    aclGetRecentErrMsg();
    EXPECT_OK(aclrtSetDevice(0));
    EXPECT_OK(aclrtCreateStream(&stream));
    EXPECT_OK(atb::CreateContext(&context));
    EXPECT_OK(context->SetExecuteStream(stream));
  }

  void TearDown() override {
    EXPECT_OK(aclrtDestroyStream(stream));
    EXPECT_OK(atb::DestroyContext(context));
    EXPECT_OK(aclrtResetDevice(0));
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  }

  aclError wait() const { return aclrtSynchronizeStream(stream); }

  atb::Status setup(atb::Operation& operation, const atb::VariantPack& pack) const {
    std::uint64_t size = 0;
    return operation.Setup(pack, size, context);
  }

  /// Infers the one output, allocates it, runs and waits.
  atb::Tensor run(atb::Operation& operation, const atb::SVector<atb::Tensor>& inputs) const {
    atb::SVector<atb::TensorDesc> descs;
    atb::SVector<atb::TensorDesc> outputs;
    for (const atb::Tensor& input : inputs) descs.push_back(input.desc);
    EXPECT_OK(operation.InferShape(descs, outputs));
    const atb::Tensor output = tensor_of(outputs.at(0));
    EXPECT_OK(queue(operation, {inputs, {output}}, context));
    EXPECT_OK(wait());
    return output;
  }

  aclrtStream stream = nullptr;
  atb::Context* context = nullptr;
};

}  // namespace card_test
