// What only a program can do with case folders and dumps. The Python tests cover the commands.
#include <gmock/gmock.h>
#include <unistd.h>

#include "linsparse/files/case_folders.h"
#include "linsparse/files/dump.h"
#include "linsparse/files/tensor_files.h"
#include "replay/reports.h"

namespace linsparse::files {
namespace {

class RecordedCalls : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  const Path folder = Path(::testing::TempDir()) / ("recorded_calls_" + std::to_string(getpid()));
};

TEST_F(RecordedCalls, AHandMadeCaseIsWrittenWhole) {
  const Case whole = make_case("narrow_block");
  std::vector<Case> cases(2);
  for (Case& own : cases) {
    own.covers = "commas, \"quotes\"\nand lines";
    std::tie(own.m, own.n, own.k, own.x) = std::tie(whole.m, whole.n, whole.k, whole.x);
    own.deq_scale = {make_deq_scale(0.25F)};
  }
  cases[0].name = "compressed";
  std::tie(cases[0].weight, cases[0].index) = std::tie(whole.weight, whole.index);
  cases[1].name = "dense";
  cases[1].dense = whole.dense;
  write_cases(folder, cases);

  const HalfMatrix right =
      reference::linear(whole.x_view(), whole.dense_view(), {}, make_deq_scale(0.25F));
  for (const Case& own : cases) {
    const Tensor dense = load_tensor(folder / own.name / "dense.npy");
    EXPECT_TRUE(same_bits(dense.matrix<std::int8_t>(), whole.dense_view()));
    save_npy(folder / own.name / "actual.npy", Tensor::borrow(right.data(), {whole.m, whole.n}));
  }
  EXPECT_EQ(totals(check_cases(folder)), "2 cases: 2 passed, 0 failed");
}

TEST_F(RecordedCalls, ACaseNeedsANameThatAFolderAndTheManifestCanHold) {
  Case own = make_case("one_element");
  for (const char* name : {"", ".", "..", "a/b", "a,b", "a\nb", "a;b", " a", "=1+1"}) {
    own.name = name;
    EXPECT_THROW(write_cases(folder, {own}), Error) << name;
    EXPECT_FALSE(std::filesystem::exists(folder));
  }
}

TEST_F(RecordedCalls, AnOperationGivesItsTensorsAndOutlivesTheList) {
  const Path after = folder / "0_Layer" / "3_RopeOperation" / "after";
  std::filesystem::create_directories(after);
  save_dump(after / "intensor1_cos.bin", Tensor::adopt(std::vector<std::int32_t>{1, 2}));
  save_dump(after / "outtensor1.bin", Tensor::adopt(std::vector<std::int32_t>{3}));

  const Operation operation = list_operations(folder).at(0);
  EXPECT_EQ(operation.name(), "0_Layer/3_RopeOperation");
  EXPECT_EQ(operation.kind(), "RopeOperation");
  EXPECT_FALSE(operation.parameters_file());
  EXPECT_FALSE(operation.has_input(0));
  const Tensor cos = operation.input(1);
  const Tensor second = operation.output(1);
  EXPECT_EQ(cos.values<std::int32_t>()[1], 2);
  EXPECT_EQ(second.values<std::int32_t>()[0], 3);
  EXPECT_THROW(operation.output(), Error);
}

}  // namespace
}  // namespace linsparse::files
