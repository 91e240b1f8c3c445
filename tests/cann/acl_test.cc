// AscendCL: devices, contexts, memory, streams and events.
#include <cmath>
#include <limits>
#include <thread>

#include "cann/on_card.h"

namespace card_test {
namespace {

using Acl = OnCard;

TEST_F(Acl, InitAndFinalizeAlternate) {
  EXPECT_OK(aclInit(nullptr));
  EXPECT_EQ(aclInit(nullptr), ACL_ERROR_REPEAT_INITIALIZE);
  EXPECT_OK(aclFinalize());
  EXPECT_EQ(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE);
  EXPECT_THAT(aclGetRecentErrMsg(), testing::MatchesRegex("aclFinalize: .*\naclInit: .*"));
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
  EXPECT_OK(aclInit(""));
  EXPECT_OK(aclFinalize());
  EXPECT_STREQ(aclrtGetSocName(), "Ascend310P3");
}

TEST_F(Acl, OldErrorTextsMakeRoom) {
  EXPECT_OK(aclInit(nullptr));
  for (int i = 0; i < 1000; ++i) aclInit(nullptr);
  EXPECT_THAT(aclGetRecentErrMsg(), testing::EndsWith("initialised already"));
  EXPECT_OK(aclFinalize());
}

TEST_F(Acl, AThreadNeedsAContext) {
  aclrtContext shared = nullptr;
  EXPECT_OK(aclrtGetCurrentContext(&shared));
  std::thread([&] {
    void* block = nullptr;
    std::int32_t device = -1;
    std::uint32_t count = 0;
    atb::Context* own = nullptr;
    EXPECT_REPORT(aclrtMalloc(&block, 1, ACL_MEM_MALLOC_HUGE_FIRST), 107002, "aclrtSetDevice");
    EXPECT_REPORT(aclrtMallocHost(&block, 1), 107002, "no current context");
    EXPECT_REPORT(copy(&device, &count, 4), 107002, "aclrtMemcpy");
    EXPECT_REPORT(wait(), 107002, "aclrtSynchronizeStream");
    EXPECT_REPORT(atb::CreateContext(&own), 26, "aclrtSetDevice");
    EXPECT_EQ(aclrtGetDevice(&device), 107002);
    aclGetRecentErrMsg();
    EXPECT_OK(aclrtGetDeviceCount(&count));
    EXPECT_REPORT(aclrtSetDevice(count), 107001, "found 2");

    EXPECT_OK(aclrtSetCurrentContext(shared));
    EXPECT_OK(wait());
    EXPECT_OK(aclrtGetDevice(&device));
    EXPECT_EQ(device, 0);
  }).join();
}

TEST_F(Acl, TheLastResetWaitsAndDropsTheContext) {
  std::uint8_t* const host = pinned_bytes(8);
  EXPECT_OK(aclrtSetDevice(1));
  EXPECT_OK(aclrtSetDevice(1));
  EXPECT_REPORT(wait(), 107003, "another context");
  void* const block = device_block(8);
  EXPECT_OK(aclrtMemset(block, 8, 7, 8));
  EXPECT_OK(copy_on(nullptr, host, block, 8));
  EXPECT_OK(aclrtResetDevice(1));
  EXPECT_NE(host[0], 7);
  EXPECT_OK(aclrtResetDevice(1));
  EXPECT_EQ(host[0], 7);
  EXPECT_REPORT(aclrtSynchronizeDevice(), 107002, "destroyed or reset");
  EXPECT_REPORT(aclrtResetDevice(1), 107002, "not set");
  EXPECT_OK(aclrtFree(block));
  EXPECT_OK(aclrtSetDevice(0));
  EXPECT_OK(aclrtResetDevice(0));
}

TEST_F(Acl, ANewContextBecomesCurrent) {
  aclrtContext first = nullptr;
  aclrtContext second = nullptr;
  aclrtContext current = nullptr;
  EXPECT_OK(aclrtGetCurrentContext(&first));
  EXPECT_REPORT(aclrtDestroyContext(first), 107000, "default context");
  EXPECT_OK(aclrtCreateContext(&second, 0));
  EXPECT_OK(aclrtGetCurrentContext(&current));
  EXPECT_EQ(current, second);
  EXPECT_REPORT(aclrtDestroyStream(stream), 107003, "aclrtSetCurrentContext");
  EXPECT_OK(aclrtDestroyContext(second));
  EXPECT_REPORT(aclrtSetCurrentContext(second), 107002, "destroyed");
  EXPECT_OK(aclrtSetCurrentContext(first));
}

TEST_F(Acl, NullPointersAndZeroSizesAreRefused) {
  void* block = nullptr;
  EXPECT_REPORT(aclrtMalloc(nullptr, 1, ACL_MEM_MALLOC_HUGE_ONLY), 100000, "null");
  EXPECT_REPORT(aclrtMalloc(&block, 0, ACL_MEM_MALLOC_NORMAL_ONLY), 100000, "size is 0");
  EXPECT_REPORT(aclrtMallocHost(&block, 0), 100000, "size is 0");
  EXPECT_REPORT(aclrtMalloc(&block, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), 207001, "no room");
  EXPECT_REPORT(aclrtFree(nullptr), 100000, "null");
  EXPECT_REPORT(aclrtFreeHost(nullptr), 100000, "null");
  EXPECT_REPORT(aclrtCreateStream(nullptr), 100000, "null");
  EXPECT_REPORT(aclrtDestroyStream(nullptr), 100000, "null");
  EXPECT_REPORT(aclrtCreateEvent(nullptr), 100000, "null");
  EXPECT_REPORT(aclrtRecordEvent(nullptr, stream), 100000, "null");
  EXPECT_REPORT(aclrtGetDevice(nullptr), 100000, "null");
  EXPECT_REPORT(aclrtSetCurrentContext(nullptr), 100000, "null");
}

TEST_F(Acl, BlocksAreAlignedPaddedAndNotCleared) {
  for (const std::size_t size : {1, 100, 200'000}) {
    const std::size_t padded = (size + 31) / 32 * 32 + 32;
    std::uint8_t* const block = device_bytes(size);
    std::uint8_t* const host = pinned_bytes(size);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % 64, 0U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(host) % 64, 0U);
    EXPECT_NE(host[size - 1], 0);
    std::vector<std::uint8_t> bytes(padded + 1);
    EXPECT_OK(copy(bytes.data(), block, padded));
    EXPECT_EQ(std::count(bytes.begin(), bytes.end(), host[0]), Index(padded));
    EXPECT_REPORT(copy(bytes.data(), block, padded + 1), 107000, "src", "too small",
                  "block of " + std::to_string(size) + " bytes");
    EXPECT_OK(aclrtFree(block));
    EXPECT_OK(aclrtFreeHost(host));
  }
}

TEST_F(Acl, OnlyALiveBlocksStartCanBeFreed) {
  std::uint8_t* const block = device_bytes(100);
  std::uint8_t on_stack[4] = {};
  EXPECT_REPORT(aclrtFree(block + 32), 107000, "32 bytes into");
  EXPECT_REPORT(aclrtFreeHost(block), 107000, "with aclrtFree");
  EXPECT_REPORT(aclrtFree(pinned_bytes(1)), 107000, "with aclrtFreeHost");
  EXPECT_REPORT(aclrtFree(on_stack), 107000, "no live block");
  EXPECT_OK(aclrtFree(block));
  EXPECT_REPORT(aclrtFree(block), 107000, "freed already");
  device_block(1);  // It keeps the addresses around it a device's.
  for (int i = 0; i < 5000; ++i) EXPECT_OK(aclrtFree(device_block(100)));
  EXPECT_REPORT(copy(on_stack, block, 4), 107000, "no live block");
}

TEST_F(Acl, CopiesCheckInOrder) {
  std::uint8_t* const block = device_bytes(64);
  std::uint8_t host[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_OK(aclrtMemcpy(nullptr, 0, nullptr, 0, ACL_MEMCPY_DEFAULT));
  EXPECT_OK(aclrtMemset(nullptr, 0, 0, 0));
  EXPECT_REPORT(aclrtMemcpy(nullptr, 1, host, 8, ACL_MEMCPY_DEFAULT), 100000, "dst");
  EXPECT_REPORT(aclrtMemcpy(block, 1, host, 8, static_cast<aclrtMemcpyKind>(7)), 100000, "kind");
  EXPECT_REPORT(aclrtMemcpy(block, 7, host, 8, ACL_MEMCPY_DEFAULT), 107000, "destMax");
  EXPECT_REPORT(aclrtMemset(block, 7, 0, 8), 107000, "maxCount");
  EXPECT_REPORT(aclrtMemset(host, 8, 0, 8), 107000, "not pinned");
  EXPECT_REPORT(copy_on(stream, pinned_bytes(8), host, 8), 207000, "host to host");
  EXPECT_REPORT(copy(block + 4, block, 8), 107000, "overlaps");

  // Neither the kind nor destMax is held against the memory.
  EXPECT_OK(aclrtMemcpy(block + 3, 1 << 20, host, 8, ACL_MEMCPY_DEVICE_TO_HOST));
  EXPECT_OK(aclrtMemset(block + 4, 2, 0x109, 2));
  EXPECT_OK(aclrtMemcpy(host, 8, block + 3, 4, ACL_MEMCPY_HOST_TO_HOST));
  EXPECT_THAT(host, testing::ElementsAre(1, 9, 9, 4, 5, 6, 7, 8));
}

TEST_F(Acl, QueuedCopiesRunInOrderOnceWaitedFor) {
  std::uint8_t* const host = pinned_bytes(3);
  std::uint8_t* const block = device_bytes(2);
  host[0] = 5;
  EXPECT_OK(copy_on(stream, block, host, 1));
  EXPECT_OK(copy_on(stream, host + 1, block, 1));
  EXPECT_OK(copy_on(stream, block + 1, host + 1, 1));
  EXPECT_OK(copy_on(stream, host + 2, block + 1, 1));
  EXPECT_OK(aclrtSynchronizeStream(nullptr));
  EXPECT_NE(host[2], 5);
  std::uint8_t not_pinned = 0;
  EXPECT_OK(copy_on(stream, &not_pinned, block + 1, 1));
  EXPECT_EQ(not_pinned, 5);
  EXPECT_EQ(host[2], 5);
}

TEST_F(Acl, AnEventStandsForTheWorkBeforeIt) {
  aclrtStream other = nullptr;
  aclrtEvent start = nullptr;
  aclrtEvent end = nullptr;
  EXPECT_OK(aclrtCreateStream(&other));
  EXPECT_OK(aclrtCreateEvent(&start));
  EXPECT_OK(aclrtCreateEvent(&end));
  float ms = -1;
  EXPECT_OK(aclrtSynchronizeEvent(start));
  EXPECT_REPORT(aclrtEventElapsedTime(&ms, start, end), 107000, "start was never recorded");

  std::uint8_t* const host = pinned_bytes(3);
  std::uint8_t* const block = device_bytes(1);
  host[0] = 5;
  EXPECT_OK(aclrtRecordEvent(start, stream));
  EXPECT_OK(copy_on(stream, block, host, 1));
  EXPECT_OK(aclrtRecordEvent(end, stream));
  EXPECT_OK(copy_on(stream, host + 2, block, 1));
  EXPECT_OK(aclrtStreamWaitEvent(other, end));
  EXPECT_OK(copy_on(other, host + 1, block, 1));
  EXPECT_REPORT(aclrtEventElapsedTime(&ms, start, end), 107000, "nothing has waited");
  EXPECT_OK(aclrtDestroyStream(other));
  EXPECT_EQ(host[1], 5);
  EXPECT_NE(host[2], 5);
  EXPECT_OK(aclrtEventElapsedTime(&ms, start, end));
  EXPECT_GE(ms, 0);
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(host[2], 5);

  EXPECT_OK(aclrtDestroyEvent(end));
  EXPECT_REPORT(aclrtSynchronizeEvent(end), 107000, "destroyed");
  EXPECT_REPORT(aclrtSynchronizeStream(other), 107003, "destroyed");
}

TEST_F(Acl, EventsOrderALongChainOfStreams) {
  aclrtStream streams[3] = {stream};
  aclrtEvent event = nullptr;
  EXPECT_OK(aclrtCreateStream(&streams[1]));
  EXPECT_OK(aclrtCreateStream(&streams[2]));
  EXPECT_OK(aclrtCreateEvent(&event));
  constexpr int kSteps = 9000;
  std::uint8_t* const block = device_bytes(kSteps + 1);
  EXPECT_OK(aclrtMemset(block, 1, 5, 1));
  for (int i = 0; i < kSteps; ++i) {
    EXPECT_OK(aclrtStreamWaitEvent(streams[i % 3], event));
    EXPECT_OK(copy_on(streams[i % 3], block + i + 1, block + i, 1));
    EXPECT_OK(aclrtRecordEvent(event, streams[i % 3]));
  }
  EXPECT_OK(aclrtSynchronizeEvent(event));
  std::uint8_t last = 0;
  EXPECT_OK(copy(&last, block + kSteps, 1));
  EXPECT_EQ(last, 5);
}

TEST(AclFloat16, HasNoInfinityAndNoNan) {
  EXPECT_EQ(aclFloatToFloat16(1 + 0x1p-11F), 0x3C00);
  EXPECT_EQ(aclFloatToFloat16(1 + 0x3p-11F), 0x3C02);
  EXPECT_EQ(aclFloatToFloat16(-0x3p-25F), 0x8002);
  EXPECT_EQ(aclFloatToFloat16(65520), 0x7BFF);
  EXPECT_EQ(aclFloatToFloat16(-std::numeric_limits<float>::infinity()), 0xFBFF);
  EXPECT_EQ(aclFloatToFloat16(std::numeric_limits<float>::quiet_NaN()), 0x7BFF);
  EXPECT_EQ(aclFloat16ToFloat(0x0001), 0x1p-24F);
  EXPECT_EQ(aclFloat16ToFloat(0x7C00), 65536);
  EXPECT_EQ(aclFloat16ToFloat(0xFFFF), -131008);
}

}  // namespace
}  // namespace card_test
