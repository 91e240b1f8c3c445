// Mistakes with memory and streams, which a card lets pass.
#include "cann/on_card.h"

namespace card_test {
namespace {

class Mistakes : public OnCard {
 protected:
  void SetUp() override {
    OnCard::SetUp();
    pack = layer.upload();
    EXPECT_OK(operation->Setup(pack, size, context));
    workspace = device_bytes(size);
  }

  atb::Status execute() { return operation->Execute(pack, workspace, size, context); }
  void*& input(std::size_t number) { return pack.inTensors[number].deviceData; }
  void*& output() { return pack.outTensors[0].deviceData; }

  HostLayer layer{4, 128, 320};
  OwnedOperation operation{create(atb::infer::LinearSparseParam())};
  atb::VariantPack pack;
  std::uint64_t size = 0;
  std::uint8_t* workspace = nullptr;
  std::vector<std::uint8_t> host = std::vector<std::uint8_t>(1 << 16);
};

TEST_F(Mistakes, HostMemoryAsATensorOrWorkspace) {
  workspace = host.data();
  EXPECT_REPORT(execute(), 1, "LinearSparseOperation::Execute", "workspace", "host pointer");
  input(2) = pinned_bytes(512);
  EXPECT_REPORT(execute(), 1, "bias", "pinned host block of 512 bytes", "aclrtMalloc");
  input(0) = nullptr;
  pack.inTensors[0].hostData = host.data();
  EXPECT_REPORT(execute(), 1, "x needs 1280 bytes of device memory");
}

TEST_F(Mistakes, AnotherDevicesMemory) {
  EXPECT_OK(aclrtSetDevice(1));
  output() = device_block(1024);
  EXPECT_OK(aclrtResetDevice(1));
  EXPECT_REPORT(execute(), 4, "context was destroyed");
  EXPECT_OK(aclrtSetDevice(0));
  EXPECT_OK(aclrtResetDevice(0));
  EXPECT_REPORT(execute(), 1, "output", "on device 1");
}

TEST(MistakesDeathTest, ADevicePointerOnTheHost) {
  const auto read_on_host = [] {
    aclrtSetDevice(0);
    return *static_cast<volatile std::uint8_t*>(device_block(100));
  };
  EXPECT_DEATH(read_on_host(), "device block of 100 bytes.*aclrtMemcpy");
}

TEST_F(Mistakes, FreedMemory) {
  EXPECT_OK(execute());
  EXPECT_OK(aclrtFree(input(2)));
  device_block(512);
  EXPECT_REPORT(wait(), 507015, "LinearSparseOperation::Execute", "bias", "block of 512 bytes",
                "freed while", "aclrtSynchronizeStream");
  EXPECT_OK(wait());
  EXPECT_REPORT(execute(), 1, "bias", "was freed");

  std::uint8_t* const pinned = pinned_bytes(64);
  EXPECT_OK(copy_on(stream, pinned, output(), 64));
  EXPECT_OK(aclrtFreeHost(pinned));
  EXPECT_REPORT(wait(), 507015, "aclrtMemcpyAsync", "dst", "freed while");
  EXPECT_REPORT(copy(output(), pinned, 64), 107000, "src", "was freed");
}

TEST_F(Mistakes, AFreedWorkspaceShowsAtAnyWait) {
  EXPECT_OK(execute());
  EXPECT_OK(aclrtFree(workspace));
  EXPECT_REPORT(copy_on(stream, host.data(), output(), 2), 507015, "workspace", "freed while");
}

TEST_F(Mistakes, ABlockThatIsTooSmall) {
  workspace = device_bytes(size / 2);
  EXPECT_REPORT(execute(), 1, "workspace", "too small");
  input(3) = device_block(512);
  EXPECT_REPORT(execute(), 1, "deqScale needs 1024 bytes", "block of 512 bytes", "at least 1024");

  std::uint8_t* const pinned = pinned_bytes(512);
  EXPECT_REPORT(copy(output(), pinned, 513), 107000, "src", "pinned host block of 512 bytes");
  std::memset(pinned, 0, 1024);
  EXPECT_REPORT(copy(output(), pinned, 512), 107000, "wrote past its end");
}

TEST_F(Mistakes, UsingMemoryBeforeTheWait) {
  EXPECT_OK(execute());
  EXPECT_REPORT(copy(host.data(), output(), 2), 107000, "aclrtMemcpy", "writes it as output",
                "block of 1024 bytes", "aclrtSynchronizeStream");
  EXPECT_REPORT(copy(input(0), host.data(), 2), 107000, "reads it as x");
  EXPECT_REPORT(aclrtMemset(workspace, 1, 0, 1), 107000, "as workspace");
  EXPECT_OK(copy(host.data(), input(0), 2));
  EXPECT_OK(aclrtSynchronizeStream(nullptr));
  EXPECT_REPORT(copy_on(nullptr, host.data(), output(), 2), 107000, "as output");
  EXPECT_OK(wait());
  EXPECT_EQ(download(pack.outTensors[0]), layer.expected());
}

TEST_F(Mistakes, ChangingAPinnedSource) {
  std::uint8_t* const pinned = pinned_bytes(64);
  EXPECT_OK(copy_on(stream, input(0), pinned, 64));
  ++pinned[63];
  EXPECT_REPORT(wait(), 507015, "the host changed src", "64 bytes");
}

TEST_F(Mistakes, TwoStreamsWithoutAnEvent) {
  aclrtStream other = nullptr;
  aclrtEvent event = nullptr;
  EXPECT_OK(aclrtCreateStream(&other));
  EXPECT_OK(aclrtCreateEvent(&event));
  EXPECT_OK(aclrtRecordEvent(event, stream));  // Too early.
  EXPECT_OK(execute());
  EXPECT_OK(aclrtStreamWaitEvent(other, event));
  EXPECT_REPORT(copy_on(other, pinned_bytes(2), output(), 2), 107000, "another stream", "as output",
                "aclrtStreamWaitEvent");

  EXPECT_OK(context->SetExecuteStream(other));
  output() = device_block(1024);
  EXPECT_REPORT(execute(), 1, "writes workspace", "another stream");
  EXPECT_OK(aclrtRecordEvent(event, stream));
  EXPECT_OK(aclrtStreamWaitEvent(other, event));
  EXPECT_OK(execute());
  EXPECT_OK(aclrtDestroyStream(other));
  EXPECT_EQ(download(pack.outTensors[0]), layer.expected());
  EXPECT_REPORT(execute(), 4, "stream was destroyed");
}

TEST_F(Mistakes, CarvingABlockBadly) {
  std::uint8_t* const pool = device_bytes(1 << 20);
  EXPECT_OK(copy(pool, input(0), 1280));
  input(0) = pool;
  output() = pool + 1248;
  EXPECT_REPORT(execute(), 1, "output", "overlaps x", "block of 1048576 bytes");
  output() = pool + 1296;
  EXPECT_REPORT(execute(), 1, "output is not 32-byte aligned");
  output() = pool + 1280;
  workspace = pool + 2048;
  EXPECT_REPORT(execute(), 1, "overlaps workspace");
  workspace = pool + 2304;
  EXPECT_OK(execute());
  EXPECT_OK(aclrtMemset(workspace + size, 8, 0, 8));
  EXPECT_OK(wait());
  EXPECT_EQ(download(pack.outTensors[0]), layer.expected());
}

TEST_F(Mistakes, AWorkspaceKeepsNothing) {
  EXPECT_OK(aclrtMemset(workspace, size, 0, size));
  EXPECT_OK(execute());
  EXPECT_OK(wait());
  EXPECT_OK(copy(host.data(), workspace, size));
  EXPECT_EQ(std::count(host.begin(), host.begin() + size, 0), 0);
}

TEST_F(Mistakes, CorruptValuesLeaveNoOutput) {
  EXPECT_OK(execute());
  EXPECT_OK(wait());
  const auto with_bytes = [&](std::size_t tensor, int value) {
    EXPECT_OK(aclrtMemset(input(tensor), 16, value, 16));
    EXPECT_OK(execute());
    return wait();
  };
  EXPECT_REPORT(with_bytes(1, 0xFF), 507015, "weight, in a device block", "block 0", "n = 128");
  EXPECT_THAT(download(pack.outTensors[0]), testing::Each(0x4646));
  EXPECT_REPORT(with_bytes(4, 0), 507015, "compressIdx, in a device block of 16 bytes");
  EXPECT_REPORT(with_bytes(3, 0xFF), 507015, "deqScale", "reserved bits");
}

TEST_F(Mistakes, MemoryThatWasNeverFilledIsNoneButGivesGarbage) {
  for (const std::size_t unfilled : {0, 2, 1, 4, 3}) {
    input(unfilled) = device_block(pack.inTensors[unfilled].dataSize);
    EXPECT_OK(execute());
    EXPECT_OK(wait());
    EXPECT_NE(download(pack.outTensors[0]), layer.expected());
  }
}

}  // namespace
}  // namespace card_test
