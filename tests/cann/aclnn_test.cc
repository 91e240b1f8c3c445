// aclnn's two operators.
#include <cstdlib>

#include "aclnnop/aclnn_matmul_compress_dequant.h"
#include "aclnnop/aclnn_trans_quant_param.h"
#include "cann/on_card.h"

namespace card_test {
namespace {

aclTensor* view_of(void* data, aclDataType dtype, const Shape& shape, const Shape& strides = {},
                   Index offset = 0) {
  return aclCreateTensor(shape.data(), shape.size(), dtype,
                         strides.empty() ? nullptr : strides.data(), offset, ACL_FORMAT_ND,
                         shape.data(), shape.size(), data);
}

aclTensor* view_of(const atb::Tensor& tensor) {
  return view_of(tensor.deviceData, tensor.desc.dtype, shape_of(tensor.desc));
}

class Aclnn : public OnCard {
 protected:
  void SetUp() override {
    OnCard::SetUp();
    use(HostLayer(3, 160, 320));
  }

  void use(const HostLayer& host) {
    layer = host;
    pack = layer.upload();
    x = view_of(pack.inTensors[0]);
    weight = view_of(pack.inTensors[1]);
    bias = view_of(pack.inTensors[2]);
    scale = view_of(pack.inTensors[3]);
    index = view_of(pack.inTensors[4]);
    out = view_of(pack.outTensors[0]);
    info = {8, 8, layer.k, layer.n, 1, -7, -7, -7, -7};
  }

  void* data(std::size_t input) const { return pack.inTensors[input].deviceData; }

  aclnnStatus plan() {
    aclIntArray* const array = aclCreateIntArray(info.data(), info.size());
    const aclnnStatus status = aclnnMatmulCompressDequantGetWorkspaceSize(
        x, weight, index, bias, scale, nullptr, 0, array, out, &size, &executor);
    EXPECT_OK(aclDestroyIntArray(array));
    return status;
  }

  aclnnStatus launch(aclrtStream on = nullptr) {
    if (const aclnnStatus status = plan()) return status;
    return aclnnMatmulCompressDequant(size > 0 ? device_block(size) : nullptr, size, executor,
                                      on ? on : stream);
  }

  Bits result() {
    EXPECT_OK(launch());
    EXPECT_OK(wait());
    return download(pack.outTensors[0]);
  }

  HostLayer layer{1, 1, 1};
  atb::VariantPack pack;
  aclTensor *x = nullptr, *weight = nullptr, *bias = nullptr, *scale = nullptr, *index = nullptr,
            *out = nullptr;
  Shape info;
  std::uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
};

TEST_F(Aclnn, GivesTheReferencesBits) {
  EXPECT_EQ(launch(), OK);
  EXPECT_GT(size, 0U);
  for (aclTensor* const tensor : {x, weight, bias, scale, index, out}) {
    EXPECT_OK(aclDestroyTensor(tensor));
  }
  EXPECT_OK(wait());
  EXPECT_EQ(download(pack.outTensors[0]), layer.expected());
  EXPECT_OK(aclDestroyTensor(nullptr));
  EXPECT_OK(aclDestroyIntArray(nullptr));
  EXPECT_REPORT(aclDestroyTensor(x), 161002, "destroyed already");
}

TEST_F(Aclnn, NeedsTheScalesPaddedTo16) {
  use(HostLayer(2, 150, 300));
  EXPECT_REPORT(plan(), 161002, "deqScale", "found 150", "zeros", "160");
  scale = view_of(data(3), ACL_UINT64, {1});
  EXPECT_REPORT(plan(), 161002, "multiple of 16");
  void* const padded = device_block(8 * 160);
  EXPECT_OK(copy(padded, data(3), 8 * 150));
  scale = view_of(padded, ACL_UINT64, {1, 160});
  EXPECT_EQ(result(), layer.expected());
}

TEST_F(Aclnn, XBiasAndOutMayBeStrided) {
  const auto [m, n, k] = std::tuple(layer.m, layer.n, layer.k);
  linsparse::Int8Matrix transposed(k + 1, m);
  transposed.bottomRows(k) = layer.x.transpose();
  x = view_of(tensor_of(desc_of(ACL_INT8, {k + 1, m}), transposed.data()).deviceData, ACL_INT8,
              {m, k}, {1, m}, m);
  std::vector<std::int32_t> spread(2 * n);
  for (Index i = 0; i < n; ++i) spread[2 * i + 1] = layer.bias[i];
  bias = view_of(tensor_of(desc_of(ACL_INT32, {2 * n}), spread.data()).deviceData, ACL_INT32,
                 {1, n}, {0, 2}, 1);

  // Two streams fill the even and the odd columns of one matrix, which is no race.
  aclrtStream other = nullptr;
  EXPECT_OK(aclrtCreateStream(&other));
  const atb::Tensor both = tensor_of(desc_of(ACL_FLOAT16, {m, 2 * n}));
  out = view_of(both.deviceData, ACL_FLOAT16, {m, n}, {2 * n, 2}, 0);
  EXPECT_OK(launch());
  EXPECT_REPORT(launch(other), 161002, "another stream");
  out = view_of(both.deviceData, ACL_FLOAT16, {m, n}, {2 * n, 2}, 1);
  EXPECT_OK(launch(other));
  EXPECT_OK(aclrtSynchronizeDevice());
  Bits expected;
  for (const std::uint16_t bits : layer.expected()) expected.insert(expected.end(), 2, bits);
  EXPECT_EQ(download(both), expected);
}

TEST_F(Aclnn, EmptyInputsGiveZeros) {
  weight = view_of(nullptr, ACL_INT8, {0});
  EXPECT_EQ(result(), Bits(layer.m * layer.n));
  x = view_of(nullptr, ACL_INT8, {0, layer.k});
  out = view_of(nullptr, ACL_FLOAT16, {0, layer.n});
  EXPECT_OK(launch());
  EXPECT_EQ(size, 0U);
}

TEST_F(Aclnn, TheFirstCallChecksInOrder) {
  out = view_of(nullptr, ACL_FLOAT16, {layer.n, layer.m});
  EXPECT_REPORT(plan(), 561103, "out: expected shape [3, 160]");
  std::swap(info[2], info[3]);
  EXPECT_REPORT(plan(), 161002, "k = 320");
  weight = view_of(nullptr, ACL_INT8, {1, 8});
  EXPECT_REPORT(plan(), 161002, "x2: expected rank 1");
  x = view_of(nullptr, ACL_INT8, {1, 3, 320});
  EXPECT_REPORT(plan(), 161002, "x1: expected shape [m, k]");
  scale = view_of(nullptr, ACL_INT64, {160});
  EXPECT_REPORT(plan(), 161002, "deqScale: expected uint64, found int64");
  index = nullptr;
  EXPECT_REPORT(plan(), 161001, "compressIndex is null");
  const auto is_null = [] {
    return aclCreateTensor(nullptr, 1, ACL_INT8, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr) ==
           nullptr;
  };
  EXPECT_REPORT(is_null(), true, "viewDims");
}

TEST_F(Aclnn, ReportsWhatACardWouldMisread) {
  const auto with = [&](aclTensor*& argument, aclTensor* wrong) {
    std::swap(argument, wrong);
    const aclnnStatus status = launch();
    argument = wrong;
    return status;
  };
  EXPECT_REPORT(with(bias, view_of(data(2), ACL_INT32, {159})), 161002, "bias is too short");
  EXPECT_REPORT(with(scale, view_of(data(3), ACL_UINT64, {144})), 161002, "deqScale is too short");
  EXPECT_REPORT(with(index, view_of(data(4), ACL_INT8, {24})), 161002, "compressIndex is too");
  EXPECT_REPORT(with(index, view_of(data(4), ACL_INT8, {32}, {2})), 161002, "contiguous");
  EXPECT_REPORT(with(x, view_of(data(0), ACL_INT8, {3, 320}, {640, 1})), 161002,
                "x1 needs 1600 bytes", "block of 960 bytes");
  EXPECT_REPORT(with(x, view_of(data(0), ACL_INT8, {3, 320}, {-320, 1})), 161002, "negative");
  EXPECT_REPORT(with(x, view_of(data(0), ACL_INT8, {3, 320}, {INT64_MAX, 1})), 161002, "reach");
  EXPECT_REPORT(with(out, view_of(device_block(960), ACL_FLOAT16, {3, 160}, {80, 1})), 161002,
                "its elements overlap");
  EXPECT_REPORT(with(index, view_of(data(4), ACL_INT8, {32}, {1}, 8)), 161002, "32-byte aligned");
  EXPECT_REPORT(with(index, view_of(data(4), ACL_INT8, {32}, {1}, 128)), 161002, "too small");
  info[1] = 4;
  EXPECT_REPORT(plan(), 161002, "tilings 8 and 4");
}

TEST_F(Aclnn, ReportsAnIndexForALargerWeight) {
  x = view_of(data(0), ACL_INT8, {3, 256});
  info[2] = 256;
  EXPECT_OK(launch());
  EXPECT_REPORT(wait(), 507015, "compressIndex", "not made for n = 160 and k = 256");
}

TEST_F(Aclnn, TheSecondCallNeedsItsWorkspaceAndRunsOnce) {
  EXPECT_OK(plan());
  void* const workspace = device_block(size);
  const auto second = [&](void* block, std::uint64_t told) {
    return aclnnMatmulCompressDequant(block, told, executor, stream);
  };
  EXPECT_REPORT(aclnnMatmulCompressDequant(workspace, size, nullptr, stream), 161001, "executor");
  EXPECT_REPORT(second(nullptr, size), 161001, "workspace");
  EXPECT_REPORT(second(workspace, size - 1), 161002, "workspaceSize");
  EXPECT_REPORT(second(device_block(512), size), 161002, "workspace needs", "block of 512 bytes");
  EXPECT_OK(second(workspace, size));
  EXPECT_REPORT(second(workspace, size), 161002, "has run already");
  EXPECT_OK(plan());
  EXPECT_OK(aclDestroyTensor(bias));
  EXPECT_REPORT(second(workspace, size), 161002, "bias was destroyed");
}

TEST_F(Aclnn, TransQuantParamPacksWords) {
  const auto words = [](const std::vector<float>& scales, const std::vector<float>& offsets) {
    std::uint64_t* packed = nullptr;
    std::uint64_t count = 0;
    EXPECT_OK(aclnnTransQuantParam(scales.data(), scales.size(), offsets.data(), offsets.size(),
                                   &packed, &count));
    std::vector<std::uint64_t> copied(packed, packed + count);
    std::free(packed);
    return copied;
  };
  constexpr std::uint64_t kOne = 0x40003F800000;
  EXPECT_THAT(words({-1}, {}), testing::ElementsAre(0x4000BF800000));
  std::vector<std::uint64_t> expected{kOne | 3UL << 37, kOne | 0x1FDUL << 37, kOne | 255UL << 37,
                                      kOne | 256UL << 37};
  expected.resize(16);
  EXPECT_EQ(words({1}, {2.5, -2.5, 1e9, -1e9}), expected);
  EXPECT_EQ(words(std::vector<float>(17, 1), {0}).size(), 32U);

  const float one = 1;
  EXPECT_REPORT(aclnnTransQuantParam(nullptr, 0, nullptr, 0, nullptr, &size), 161002, "scale");
  EXPECT_REPORT(aclnnTransQuantParam(&one, 0, nullptr, 0, nullptr, &size), 161002, "scale");
  EXPECT_REPORT(aclnnTransQuantParam(&one, 1, nullptr, 1, nullptr, &size), 161002, "offset");
  EXPECT_REPORT(aclnnTransQuantParam(&one, 1, &one, 0, nullptr, &size), 161002, "offset");
  EXPECT_REPORT(aclnnTransQuantParam(&one, 1, nullptr, 0, nullptr, &size), 161001, "quantParam");
}

}  // namespace
}  // namespace card_test
