// ATB's types, and its operations one at a time.
#include <cstdlib>

#include "cann/on_card.h"
#include "linsparse/quantize.h"

namespace card_test {
namespace {

using Atb = OnCard;

TEST(SVector, ChecksPositionsAndItsSize) {
  atb::SVector<int> values{1, 3};
  const int* const first = &values[0];
  values.insert(1, 2);
  for (int i = 4; i <= 64; ++i) values.push_back(i);
  EXPECT_EQ(first, values.data());
  values.resize(3);
  EXPECT_TRUE((values == atb::SVector<int>{1, 2, 3}));
  EXPECT_TRUE(atb::SVector<int>(3) < values && values != atb::SVector<int>(3, 1));
  EXPECT_THROW(values[3], std::out_of_range);
  EXPECT_THROW(values.at(3), std::out_of_range);
  EXPECT_THROW(values.insert(4, 0), std::out_of_range);
  values.resize(atb::MAX_SVECTOR_SIZE);
  EXPECT_THROW(values.push_back(0), atb::MaxSizeExceeded);
  EXPECT_THROW(values.reserve(257), atb::MaxSizeExceeded);
  values = {};
  EXPECT_TRUE(values.empty());
  EXPECT_TRUE(*atb::SVector<bool>(2, true).data());
}

TEST(Utils, SizesAreZeroUnlessSound) {
  EXPECT_EQ(atb::Utils::GetTensorSize(desc_of(ACL_DOUBLE, {2, 3})), 48U);
  EXPECT_EQ(atb::Utils::GetTensorNumel(atb::Tensor{desc_of(ACL_BF16, {2, 3})}), 6U);
  for (const Shape& shape : {Shape{}, {2, 0}, {-2, -3}, {Index{1} << 32, Index{1} << 32}}) {
    EXPECT_EQ(atb::Utils::GetTensorNumel(desc_of(ACL_INT8, shape)), 0U);
  }
  EXPECT_EQ(atb::Utils::GetTensorSize(desc_of(ACL_INT64, {Index{1} << 62})), 0U);
}

TEST_F(Atb, LinearSparseRunsAgainAndForOtherShapes) {
  const OwnedOperation operation(create(atb::infer::LinearSparseParam()));
  EXPECT_EQ(operation->GetName(), "LinearSparseOperation");
  for (const HostLayer& layer : {HostLayer(6, 150, 300), HostLayer(40, 256, 512)}) {
    atb::VariantPack pack = layer.upload();
    pack.inTensors[0].desc = desc_of(ACL_INT8, {2, layer.m / 2, layer.k});
    EXPECT_EQ(download(run(*operation, pack.inTensors)), layer.expected());
    // Execute takes only the addresses from its pack.
    pack.outTensors[0].desc = {};
    EXPECT_OK(operation->Execute(pack, device_bytes(1 << 20), 1 << 20, context));
    EXPECT_OK(wait());
    EXPECT_EQ(download(pack.outTensors[0]), layer.expected());
  }
}

TEST_F(Atb, TheEnvironmentChoosesTheNumerics) {
  const OwnedOperation operation(create(atb::infer::LinearSparseParam()));
  const HostLayer layer(4, 128, 320);
  const atb::VariantPack pack = layer.upload();
  setenv("LINSPARSE_NUMERICS", "scale_bits=19", 1);
  const Bits actual = download(run(*operation, pack.inTensors));
  EXPECT_EQ(actual, layer.expected({linsparse::Model::documented, 19}));
  EXPECT_NE(actual, layer.expected());
  setenv("LINSPARSE_NUMERICS", "fast", 1);
  EXPECT_REPORT(aclInit(nullptr), 107000, "LINSPARSE_NUMERICS", "documented or ieee");
  EXPECT_REPORT(queue(*operation, pack, context), 1, "LINSPARSE_NUMERICS");
  unsetenv("LINSPARSE_NUMERICS");
}

TEST_F(Atb, SetupChecksInOrder) {
  const OwnedOperation operation(create(atb::infer::LinearSparseParam()));
  atb::VariantPack pack = HostLayer(4, 128, 320).upload();
  pack.inTensors[2].desc.shape.dims[0] = 127;
  EXPECT_REPORT(setup(*operation, pack), 8, "LinearSparseOperation::Setup");
  pack.outTensors[0].desc.dtype = ACL_BF16;
  EXPECT_REPORT(setup(*operation, pack), 13, "output");
  pack.outTensors[0].desc.shape.dimNum = 9;
  EXPECT_REPORT(setup(*operation, pack), 8, "output: expected rank");
  pack.inTensors[3].desc.shape.dims[0] = Index{1} << 36;
  EXPECT_REPORT(setup(*operation, pack), 9, "deqScale");
  pack.outTensors.clear();
  EXPECT_REPORT(setup(*operation, pack), 5, "outputs");
  std::uint64_t size = 0;
  EXPECT_REPORT(operation->Setup(pack, size, nullptr), 1, "context is null");
}

TEST_F(Atb, ExecuteMustMatchSetup) {
  const OwnedOperation operation(create(atb::infer::LinearSparseParam()));
  const atb::VariantPack good = HostLayer(4, 128, 320).upload();
  std::uint8_t* const workspace = device_bytes(1 << 20);
  std::uint64_t size = 0;
  const auto execute = [&](const atb::VariantPack& pack) {
    return operation->Execute(pack, workspace, size, context);
  };
  EXPECT_REPORT(execute(good), 1, "no Setup");
  EXPECT_OK(operation->Setup(good, size, context));
  EXPECT_EQ(size, 16U * 320 + 16 * 128 * 2);
  EXPECT_REPORT(operation->Execute(good, workspace, size - 1, context), 1, "workspaceSize");
  EXPECT_REPORT(operation->Execute(good, nullptr, size, context), 1, "workspace is null");
  EXPECT_REPORT(operation->Execute(good, workspace, size, nullptr), 1, "context is null");

  atb::Context* other = nullptr;
  EXPECT_OK(CreateContext(&other));
  EXPECT_EQ(other->GetExecuteStream(), nullptr);
  EXPECT_REPORT(operation->Execute(good, workspace, size, other), 1, "SetExecuteStream");
  EXPECT_OK(other->SetExecuteStream(stream));
  EXPECT_REPORT(operation->Execute(good, workspace, size, other), 1, "not the one");
  EXPECT_OK(DestroyContext(other));
  EXPECT_REPORT(DestroyContext(other), 1, "was destroyed");

  atb::VariantPack pack = good;
  pack.outTensors[0].dataSize += 2;
  EXPECT_REPORT(execute(pack), 1, "output has a dataSize of 1026");
  pack.inTensors[1].deviceData = nullptr;
  EXPECT_REPORT(execute(pack), 1, "weight", "null");
  pack.inTensors.resize(4);
  EXPECT_REPORT(execute(pack), 1, "expected 5 inputs");
  EXPECT_OK(execute(good));
  EXPECT_REPORT(setup(*operation, pack), 5, "inputs");
  EXPECT_REPORT(execute(good), 1, "latest one failed");
}

TEST_F(Atb, CreateRefusesParameters) {
  atb::Operation* operation = nullptr;
  EXPECT_REPORT(CreateOperation(quantize_param(), static_cast<atb::Operation**>(nullptr)), 1,
                "null");
  EXPECT_REPORT(CreateOperation(atb::infer::ElewiseParam(), &operation), 1, "elewiseType");
  EXPECT_REPORT(CreateOperation(atb::infer::TransdataParam(), &operation), 1, "transdataType");
  atb::infer::ElewiseParam elewise = quantize_param();
  elewise.rsv[7] = 1;
  EXPECT_REPORT(CreateOperation(elewise, &operation), 1, "reserved");
  atb::infer::LinearParam linear;
  EXPECT_REPORT(CreateOperation(linear, &operation), 1, "outDataType");
  linear.outDataType = ACL_FLOAT16;
  linear.quantMode = atb::infer::LinearParam::PER_TOKEN;
  EXPECT_REPORT(CreateOperation(linear, &operation), 1, "quantMode");
  linear.hasBias = false;
  EXPECT_REPORT(CreateOperation(linear, &operation), 1, "hasBias");
  EXPECT_EQ(operation, nullptr);
  EXPECT_OK(DestroyOperation(operation));
  EXPECT_OK(atb::DestroyContext(nullptr));
}

OwnedOperation make_transdata() {
  return OwnedOperation(create(
      atb::infer::TransdataParam{atb::infer::TransdataParam::TransdataType::ND_TO_FRACTAL_NZ}));
}

OwnedOperation make_linear() {
  atb::infer::LinearParam param;
  param.outDataType = ACL_FLOAT16;
  return OwnedOperation(create(param));
}

TEST_F(Atb, LinearTakesAWeightInNdOrNz) {
  for (const HostLayer& layer : {HostLayer(5, 48, 96), HostLayer(5, 50, 100)}) {
    atb::SVector<atb::Tensor> inputs = layer.upload().inTensors;
    inputs.resize(4);
    const atb::Tensor nd = tensor_of(desc_of(ACL_INT8, {layer.n, layer.k}), layer.dense.data());
    inputs[1] = nd;
    EXPECT_EQ(download(run(*make_linear(), inputs)), layer.expected());
    inputs[1] = run(*make_transdata(), {nd});
    if (layer.n % 16 == 0) {
      EXPECT_EQ(download(run(*make_linear(), inputs)), layer.expected());
    }
    inputs[1].desc.shape = nd.desc.shape;
    inputs[1].dataSize = nd.dataSize;
    EXPECT_EQ(download(run(*make_linear(), inputs)), layer.expected());
  }
}

TEST_F(Atb, LinearTellsAWrongRankFromAWrongSize) {
  const auto with = [&](std::size_t tensor, const Shape& shape) {
    std::vector<Shape> shapes{{5, 96}, {1, 3, 48, 32}, {48}, {1, 48}, {5, 48}};
    shapes[tensor] = shape;
    return setup(*make_linear(), {{{desc_of(ACL_INT8, shapes[0])},
                                   {desc_of(ACL_INT8, shapes[1], ACL_FORMAT_FRACTAL_NZ)},
                                   {desc_of(ACL_INT32, shapes[2])},
                                   {desc_of(ACL_INT64, shapes[3])}},
                                  {{desc_of(ACL_FLOAT16, shapes[4])}}});
  };
  EXPECT_OK(with(0, {5, 96}));
  EXPECT_REPORT(with(0, {96}), 16, "x");
  EXPECT_REPORT(with(0, {5, 64}), 8, "weight");
  EXPECT_REPORT(with(1, {1, 48, 96}), 16, "weight");
  EXPECT_REPORT(with(1, {1, 3, 40, 32}), 8, "weight");
  EXPECT_REPORT(with(2, {1, 1, 48}), 16, "bias");
  EXPECT_REPORT(with(3, {2, 48}), 8, "deqScale");
  EXPECT_REPORT(with(3, {1}), 8, "deqScale");
  EXPECT_REPORT(with(4, {1, 5, 48}), 16, "output");
  EXPECT_REPORT(with(4, {48, 5}), 8, "output");
}

TEST_F(Atb, TransdataPadsEachMatrixWithZeros) {
  Bits values(2 * 3 * 20);
  Bits expected(2 * 2 * 16 * 16);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t col = i % 20;
    expected[((i / 60 * 2 + col / 16) * 16 + i / 20 % 3) * 16 + col % 16] = values[i] = i + 1;
  }
  const atb::Tensor x = tensor_of(desc_of(ACL_FLOAT16, {2, 3, 20}), values.data());
  atb::Tensor nz = run(*make_transdata(), {x});
  EXPECT_EQ(shape_of(nz.desc), Shape({2, 2, 16, 16}));
  EXPECT_EQ(download(nz), expected);

  nz.desc.shape.dims[2] = 3;
  EXPECT_REPORT(setup(*make_transdata(), {{x}, {nz}}), 8, "[2, 2, 16, 16]");
  EXPECT_REPORT(setup(*make_transdata(), {{{desc_of(ACL_FLOAT16, {3})}}, {nz}}), 8, "[r, c]");
  EXPECT_REPORT(setup(*make_transdata(), {{x}, {x}}), 13, "NZ");
  nz.desc.dtype = ACL_BF16;
  EXPECT_REPORT(setup(*make_transdata(), {{{desc_of(ACL_BF16, {3, 3})}}, {nz}}), 6, "bfloat16");
}

TEST_F(Atb, CastsGoBothWays) {
  const auto cast = [&](const atb::Tensor& x, aclDataType result) {
    return run(*OwnedOperation(create(cast_param(result))), {x});
  };
  const float floats[] = {1 + 0x3p-11F, -0x1p-24F, 0.5};
  const atb::Tensor halves = cast(tensor_of(desc_of(ACL_FLOAT, {3}), floats), ACL_FLOAT16);
  EXPECT_EQ(download(halves), Bits({0x3C02, 0x8001, 0x3800}));
  EXPECT_THAT(download<float>(cast(halves, ACL_FLOAT)),
              testing::ElementsAre(1 + 0x1p-9F, -0x1p-24F, 0.5));
  const std::int32_t words[] = {-7, 9};
  const atb::Tensor wide = cast(tensor_of(desc_of(ACL_INT32, {2}), words), ACL_INT64);
  EXPECT_THAT(download<std::int64_t>(wide), testing::ElementsAre(-7, 9));
  EXPECT_THAT(download<std::int32_t>(cast(wide, ACL_INT32)), testing::ElementsAre(-7, 9));

  const auto from_floats = [&](const atb::TensorDesc& output) {
    return setup(*OwnedOperation(create(cast_param(output.dtype))),
                 {{{desc_of(ACL_FLOAT, {3})}}, {{output}}});
  };
  EXPECT_REPORT(from_floats(desc_of(ACL_INT8, {3})), 13, "a cast goes");
  EXPECT_REPORT(from_floats(desc_of(ACL_BF16, {3})), 6, "bfloat16");
  EXPECT_REPORT(from_floats(desc_of(ACL_FLOAT16, {4})), 8, "expected shape [3]");
}

TEST_F(Atb, QuantizingFollowsMindie) {
  using linsparse::Half;
  const OwnedOperation operation(create(quantize_param()));
  const linsparse::HalfMatrix x =
      linsparse::random_matrix(4, 64, linsparse::Distribution::uniform, 1).cast<Half>() * Half(0.1);
  for (const Shape& shape : {Shape{1}, {32}, {2, 32}}) {
    linsparse::Quantization values{{}, {}, linsparse::Runtime::mindie};
    for (int i = 0; i < (shape.size() == 2 ? 64 : shape[0]); ++i) {
      values.scale.emplace_back(0.07 + 0.003 * i);
      values.offset.push_back(std::int8_t(i - 9));
    }
    const Index cols = shape.size() == 2 ? 64 : 32;
    atb::SVector<atb::Tensor> inputs{tensor_of(desc_of(ACL_FLOAT16, {4, 2, 32}), x.data()),
                                     tensor_of(desc_of(ACL_FLOAT16, shape), values.scale.data()),
                                     tensor_of(desc_of(ACL_INT8, shape), values.offset.data())};
    for (const atb::Tensor& offset : {inputs[2], {}, {desc_of(ACL_INT8, {0})}}) {
      inputs[2] = offset;
      if (offset.dataSize == 0) values.offset.clear();
      const auto expected = linsparse::reference::quantize({x.data(), 256 / cols, cols}, values);
      EXPECT_THAT(download<std::int8_t>(run(*operation, inputs)),
                  testing::ElementsAreArray(expected.data(), 256));
    }
  }

  const auto with = [&](const Shape& x_shape, const Shape& scale, const Shape& offset) {
    return setup(*operation, {{{desc_of(ACL_FLOAT16, x_shape)},
                               {desc_of(ACL_FLOAT16, scale)},
                               {desc_of(ACL_INT8, offset)}},
                              {{desc_of(ACL_INT8, {2, 32})}}});
  };
  EXPECT_REPORT(with({2, 32}, {64}, {64}), 4, "scale");
  EXPECT_REPORT(with({2, 32}, {32}, {1}), 4, "offset");
  EXPECT_REPORT(with({4, 16}, {16}, {16}), 8, "scale has 16 elements", "multiple of 32");
  EXPECT_REPORT(with({3, 16}, {1}, {1}), 8, "x has 48 elements");
  EXPECT_REPORT(with({1, 64}, {1}, {1}), 8, "output");
}

}  // namespace
}  // namespace card_test
