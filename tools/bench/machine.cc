#include "machine.h"

#include <cstdint>
#include <cstring>

#include "support/pages.h"
#include "timing.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace linsparse::bench {
namespace {

constexpr int kIterations = 5'000'000;
constexpr int kChains = 12;

// In assembly, so that no compiler can simplify them. Register 12 is the input of every chain.
#define EACH_CHAIN(instructions) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions "\n.endr"

#if defined(__x86_64__)

#define REPEAT(instructions)                                                                   \
  for (int i = 0; i < kIterations; ++i) {                                                      \
    asm volatile(EACH_CHAIN(instructions)::                                                    \
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                       "xmm9", "xmm10", "xmm11", "xmm13");                                     \
  }                                                                                            \
  asm volatile("vzeroupper")

void avx512_loop() { REPEAT("vpdpbusd %%zmm12, %%zmm12, %%zmm\\i"); }
// The braces, escaped for the compiler, choose AVX-VNNI's encoding over AVX-512's.
void avxvnni_loop() { REPEAT("%{vex%} vpdpbusd %%ymm12, %%ymm12, %%ymm\\i"); }
void avx2_loop() {
  REPEAT("vpmaddwd %%ymm12, %%ymm12, %%ymm13\nvpaddd %%ymm13, %%ymm\\i, %%ymm\\i");
}

#elif defined(__aarch64__)

void neon_loop() {
  for (int i = 0; i < kIterations; ++i) {
    asm volatile(".arch armv8.2-a+dotprod\n" EACH_CHAIN("sdot v\\i\\().4s, v12.16b, v12.16b")::
                     : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11");
  }
}

#endif

[[maybe_unused]] double operations_per_second(void (*loop)(), int products_per_step) {
  return 2.0 * products_per_step * kChains * kIterations / best_time(loop);
}

}  // namespace

double measure_dot_product_peak([[maybe_unused]] std::string_view kernels) {
#if defined(__x86_64__)
  if (kernels == "avx512") return operations_per_second(avx512_loop, 64);
  if (kernels == "avxvnni") return operations_per_second(avxvnni_loop, 32);
  if (kernels == "avx2") return operations_per_second(avx2_loop, 16);
#elif defined(__aarch64__)
  if (kernels == "neon" && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) {
    return operations_per_second(neon_loop, 16);
  }
#endif
  return 0;
}

// One byte of each cache line, from several places at once, keeps the most loads in flight.
void read_memory(const void* memory, std::ptrdiff_t size) {
  constexpr Index kStreams = 4;
  const auto* const bytes = static_cast<const std::uint8_t*>(memory);
  const Index share = size / kStreams;
  std::uint64_t sum = 0;
  for (Index i = 0; i < share; i += 64) {
    for (Index stream = 0; stream < kStreams; ++stream) sum += bytes[stream * share + i];
  }
  benchmark::DoNotOptimize(sum);
}

double measure_read_bandwidth() {
  const Pages memory(Index{512} << 20);
  expect_writes(memory.data(), memory.size(), memory.size());
  std::memset(memory.data(), 1, memory.size());
  return static_cast<double>(memory.size()) /
         best_time([&] { read_memory(memory.data(), memory.size()); });
}

}  // namespace linsparse::bench
