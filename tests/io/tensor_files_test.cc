#include "io/formats/dtypes.h"
#include "io/formats/safetensors.h"
#include "io/scratch_folder.h"
#include "io/system/folders.h"
#include "linsparse/files.h"

namespace linsparse::test {
namespace {

using files::Dtype;
using files::Tensor;
using TensorFiles = InScratchFolder;

TEST_F(TensorFiles, EveryFormatGivesTheTensorBack) {
  Eigen::Matrix<std::int32_t, 2, 3, Eigen::ColMajor> matrix;
  matrix << 1, 2, 3, 4, 5, -6;
  const Tensor tensor = Tensor::copy(matrix);
  save_npy(folder / "a.npy", tensor);
  save_raw(folder / "a.dat", tensor);
  save_dump(folder / "a.bin", tensor);
  files::save_safetensors(folder / "a.safetensors", {{"层", tensor}}, {{"format", "pt"}});
  for (const char* name : {"a.npy", "a.dat:int32:2x3", "a.bin", "a.safetensors:层"}) {
    const Tensor loaded = files::load_tensor(folder / name);
    EXPECT_EQ(loaded.shape(), (Shape{2, 3})) << name;
    const Span<const std::int32_t> values = loaded.values<std::int32_t>();
    EXPECT_EQ(std::vector(values.begin(), values.end()), (std::vector{1, 2, 3, 4, 5, -6})) << name;
  }
  EXPECT_EQ(files::Safetensors(folder / "a.safetensors").metadata().at("format"), "pt");
}

TEST_F(TensorFiles, AMappedTensorOutlivesItsFile) {
  const files::Path path = folder / "a.npy";
  save_npy(path, Tensor::adopt(std::vector<std::int8_t>(1 << 20, 7)));
  const Tensor old = files::load_tensor(path);
  save_npy(path, Tensor::adopt(std::vector<std::int8_t>{1}));
  EXPECT_EQ(old.values<std::int8_t>()[(1 << 20) - 1], 7);
  EXPECT_EQ(files::load_tensor(path).size(), 1);
}

TEST_F(TensorFiles, PackedTypes) {
  const auto bytes = files::Blob::adopt(std::string("abcdef"));
  const std::map<std::string, Tensor> tensors{
      {"F4", {Dtype::float4_e2m1, {4, 3}, bytes}},
      {"F6_E2M3", {Dtype::float6_e2m3, {8}, bytes}},
      {"F6_E3M2", {Dtype::float6_e3m2, {2, 4}, bytes}},
      {"F8_E4M3FNUZ", {Dtype::float8_e4m3fnuz, {6}, bytes}},
      {"F8_E5M2FNUZ", {Dtype::float8_e5m2fnuz, {6}, bytes}}};
  save_safetensors(folder / "a", tensors);
  const files::Safetensors file(folder / "a");
  for (const auto& [key, tensor] : tensors) {
    const Tensor loaded = file.tensor(key);
    EXPECT_EQ(spell(loaded.dtype(), files::Spelling::safetensors), key);
    EXPECT_EQ(loaded.shape(), tensor.shape());
    EXPECT_EQ(loaded.bytes().chars(), "abcdef");
  }
  EXPECT_EQ(file.tensor("F4").size(), 12);
  EXPECT_REFUSED(byte_count(Dtype::float4_e2m1, {3}), invalid_tensor_dim, "ends inside a byte");
}

TEST_F(TensorFiles, TheWriterRefusesWhatTheReaderWould) {
  // Long shapes reach the limit of JSON values with few tensors.
  std::vector<files::PlannedTensor> plan(53'000, {"", Dtype::int8, Shape(files::kMaxRank, 0)});
  for (std::size_t i = 0; i < plan.size(); ++i) plan[i].name = std::to_string(i);
  plan.resize(files::SafetensorsWriter::count_fitting(plan) + 1, plan[0]);
  EXPECT_REFUSED(files::SafetensorsWriter(folder / "a", plan), invalid_file, "2000000 values");
  EXPECT_REFUSED(files::save_safetensors(folder / "a", {{"\xff", Tensor()}}), invalid_file,
                 "UTF-8");
  EXPECT_TRUE(files::read_folder(folder).empty());

  plan.pop_back();
  files::SafetensorsWriter(folder / "a", plan).commit();
  EXPECT_EQ(files::Safetensors(folder / "a").entries().size(), plan.size());
}

TEST_F(TensorFiles, ErrorsCarryTheFileAndTheTensor) {
  const Problem problem(2, 64, 64, Distribution::bell, 1);
  std::vector<std::int8_t> damaged = problem.weight.weight;
  damaged[100] ^= 1;
  const files::Path path = folder / "a\n.safetensors";
  files::save_safetensors(path, {{"L.weight", Tensor::adopt(damaged)}});
  const Tensor weight = files::load_tensor(path);
  const files::Operands operands{Tensor::copy(problem.x), weight, Tensor::adopt(problem.bias),
                                 Tensor::adopt(problem.scales),
                                 Tensor::adopt(problem.weight.index)};
  for (const auto& error :
       {error_of([&] { operands.run(); }), error_of([&] { weight.values<float>(); }),
        error_of([&] { read_info(weight, Dtype::int8); })}) {
    ASSERT_TRUE(error);
    EXPECT_EQ(error->file(), path);
    EXPECT_EQ(error->tensor(), "L.weight");
  }
  EXPECT_EQ(error_of([&] { operands.run(); }).value().block(), 0);
  EXPECT_EQ(error_of([&] { files::load_tensor(folder / "b"); }).value().file(), folder / "b");
}

TEST(Info, OtherTilingsAreOnlyForAWeightBelowOneBlock) {
  const auto shape_of = [](Shape values, Dtype dtype = Dtype::int8) {
    return read_info(Tensor::adopt(std::move(values)), dtype);
  };
  EXPECT_EQ(read_info(make_info(Dtype::float16, {3, 5}), Dtype::int8), (Shape{3, 10}));
  EXPECT_EQ(shape_of({8, 8, 10, 3, 1}, Dtype::float16), (Shape{3, 5}));
  EXPECT_EQ(shape_of({8, 4, 256, 64, 1}), (Shape{64, 256}));
  EXPECT_REFUSED(shape_of({8, 4, 256, 128, 1}), invalid_file, "expected [8, 8, k, n, 1]");
  EXPECT_REFUSED(shape_of({8, 8, 256, 128, 2}), invalid_file, "found [8, 8, 256, 128, 2]");
  EXPECT_REFUSED(shape_of({8, 8, 11, 3, 1}, Dtype::float16), invalid_file, "2k");
}

}  // namespace
}  // namespace linsparse::test
