// Tests ATB's LinearSparse against a plain loop. It uses only the vendor's headers, so the same
// file builds for a 310P and for linsparse::cann.
#include <acl/acl.h>
#include <atb/atb_infer.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

namespace {

constexpr int64_t kM = 4;
constexpr int64_t kN = 128;
constexpr int64_t kK = 512;

// With small values and a scale that is a power of two, every output is exact in float16, so the
// test does not depend on how the chip rounds.
constexpr float kScale = 0.25F;

template <class T>
std::vector<T> small_values(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 7) - 3);
  return values;
}

// The compressed format may store a block of 128 x 256 weights raw, which needs no compressor. A
// real test would load the weight and index that the vendor's tool or `linsparse compress` wrote.
void store_raw(const std::vector<int8_t>& dense, std::vector<int8_t>& weight,
               std::vector<uint64_t>& index) {
  constexpr int64_t kBlockBytes = 128 * 256;
  weight.resize(dense.size());
  for (int64_t row = 0; row < kN; ++row) {
    for (int64_t col = 0; col < kK; ++col) {
      // Strips of 32 columns follow each other, and each 256 bytes are dealt to four streams.
      const int64_t byte = col / 32 * 32 * kN + row * 32 + col % 32;
      const int64_t stored =
          byte / 256 * 256 + byte / 32 % 2 * 128 + byte / 64 % 4 * 32 + byte % 32;
      weight[stored] = dense[row * kK + col];
    }
  }
  // An index entry holds a block's offset and its length, in units of 128 bytes.
  for (uint64_t offset = 0; offset < weight.size(); offset += kBlockBytes) {
    index.push_back(offset / 128 << 32 | kBlockBytes / 128);
  }
}

class LinearSparse : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(aclInit(nullptr), ACL_SUCCESS);
    ASSERT_EQ(aclrtSetDevice(0), ACL_SUCCESS);
    ASSERT_EQ(aclrtCreateStream(&stream), ACL_SUCCESS);
    ASSERT_EQ(atb::CreateContext(&context), atb::NO_ERROR);
    ASSERT_EQ(context->SetExecuteStream(stream), atb::NO_ERROR);
    ASSERT_EQ(atb::CreateOperation(atb::infer::LinearSparseParam(), &operation), atb::NO_ERROR);
  }

  void TearDown() override {
    EXPECT_EQ(atb::DestroyOperation(operation), atb::NO_ERROR);
    EXPECT_EQ(atb::DestroyContext(context), atb::NO_ERROR);
    EXPECT_EQ(aclrtDestroyStream(stream), ACL_SUCCESS);
    for (void* block : blocks) EXPECT_EQ(aclrtFree(block), ACL_SUCCESS);
    EXPECT_EQ(aclrtResetDevice(0), ACL_SUCCESS);
    EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
  }

  void* allocate(uint64_t size) {
    void* block = nullptr;
    EXPECT_EQ(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    blocks.push_back(block);
    return block;
  }

  // A tensor on the device, filled from `values` unless that is null.
  atb::Tensor make_tensor(aclDataType dtype, const std::vector<int64_t>& shape,
                          const void* values) {
    atb::Tensor tensor;
    tensor.desc.dtype = dtype;
    tensor.desc.format = ACL_FORMAT_ND;
    for (const int64_t size : shape) tensor.desc.shape.dims[tensor.desc.shape.dimNum++] = size;
    tensor.dataSize = atb::Utils::GetTensorSize(tensor);
    tensor.deviceData = allocate(tensor.dataSize);
    if (values != nullptr) {
      EXPECT_EQ(aclrtMemcpy(tensor.deviceData, tensor.dataSize, values, tensor.dataSize,
                            ACL_MEMCPY_HOST_TO_DEVICE),
                ACL_SUCCESS);
    }
    return tensor;
  }

  aclrtStream stream = nullptr;
  atb::Context* context = nullptr;
  atb::Operation* operation = nullptr;
  std::vector<void*> blocks;
};

TEST_F(LinearSparse, MatchesAPlainLoop) {
  const auto x = small_values<int8_t>(kM * kK, 1);
  const auto dense = small_values<int8_t>(kN * kK, 2);
  const auto bias = small_values<int32_t>(kN, 3);
  uint32_t scale_bits = 0;
  std::memcpy(&scale_bits, &kScale, sizeof scale_bits);
  const std::vector<uint64_t> deq_scale(kN, scale_bits);
  std::vector<int8_t> weight;
  std::vector<uint64_t> index;
  store_raw(dense, weight, index);

  atb::VariantPack pack;
  pack.inTensors = {make_tensor(ACL_INT8, {kM, kK}, x.data()),
                    make_tensor(ACL_INT8, {static_cast<int64_t>(weight.size())}, weight.data()),
                    make_tensor(ACL_INT32, {kN}, bias.data()),
                    make_tensor(ACL_UINT64, {kN}, deq_scale.data()),
                    make_tensor(ACL_INT8, {static_cast<int64_t>(8 * index.size())}, index.data())};
  pack.outTensors = {make_tensor(ACL_FLOAT16, {kM, kN}, nullptr)};

  uint64_t workspace_size = 0;
  ASSERT_EQ(operation->Setup(pack, workspace_size, context), atb::NO_ERROR);
  auto* const workspace = static_cast<uint8_t*>(allocate(workspace_size));
  ASSERT_EQ(operation->Execute(pack, workspace, workspace_size, context), atb::NO_ERROR);
  ASSERT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS);

  const atb::Tensor& result = pack.outTensors[0];
  std::vector<aclFloat16> output(kM * kN);
  ASSERT_EQ(aclrtMemcpy(output.data(), result.dataSize, result.deviceData, result.dataSize,
                        ACL_MEMCPY_DEVICE_TO_HOST),
            ACL_SUCCESS);
  for (int64_t i = 0; i < kM; ++i) {
    for (int64_t j = 0; j < kN; ++j) {
      int32_t sum = bias[j];
      for (int64_t c = 0; c < kK; ++c) sum += x[i * kK + c] * dense[j * kK + c];
      ASSERT_EQ(aclFloat16ToFloat(output[i * kN + j]), static_cast<float>(sum) * kScale)
          << "row " << i << ", column " << j;
    }
  }
}

}  // namespace
