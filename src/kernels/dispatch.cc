#include "kernels/dispatch.h"

#include <array>
#include <cstdlib>

#include "support/text.h"

#ifdef LINSPARSE_AVXVNNI
#include <cpuid.h>
#endif
#if defined(LINSPARSE_ARM_KERNELS) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace linsparse::kernels {
namespace {

/// It has no destructor, so the library still works in another object's, and leaks nothing when it
/// is unloaded.
struct Sets {
  void add(const KernelSet& set) { best_first.at(count++) = set; }

  std::array<KernelSet, 4> best_first{};
  Index count = 0;
};

#ifdef LINSPARSE_X86_KERNELS

#ifdef LINSPARSE_AVXVNNI
/// Clang 14's __builtin_cpu_supports does not know this feature.
bool has_avxvnni() {
#ifdef LINSPARSE_EMULATE_AVX512
  return true;
#else
  unsigned features = 0;
  unsigned unused[3] = {};
  constexpr unsigned kAvxVnniBit = 1U << 4;
  return __get_cpuid_count(7, 1, &features, &unused[0], &unused[1], &unused[2]) != 0 &&
         (features & kAvxVnniBit) != 0;
#endif
}
#endif

// __builtin_cpu_supports also checks that the system saves the wider registers. Every CPU with
// AVX2, BMI2 and FMA has F16C, which older compilers cannot ask about.
void add_vector_sets(Sets& sets) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma")) {
    return;
  }
#ifdef LINSPARSE_EMULATE_AVX512
  const bool has_vnni = true;
  const bool has_vbmi2 = true;
  const bool is_amd = false;
#else
  const bool has_vnni = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  const bool has_vbmi2 =
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
  const bool is_amd = __builtin_cpu_is("amd");
#endif
  if (has_vnni) {
    sets.add({"avx512", has_vbmi2 ? &kAvx512Decoder : &kAvx2Decoder,
              has_vbmi2 ? &kAvx512Encoder : &kAvx2Encoder,
              is_amd ? &kAvx512MultiplierForAmd : &kAvx512Multiplier, &kAvx512Dequantizer,
              &kAvx512Quantizer, &kAvx512HalfMultiplier,
              has_vbmi2 ? &kAvx512GroupMultiplier : nullptr});
  }
#ifdef LINSPARSE_AVXVNNI
  if (has_avxvnni()) {
    sets.add({"avxvnni", &kAvx2Decoder, &kAvx2Encoder, &kAvxVnniMultiplier, &kAvx2Dequantizer,
              &kAvx2Quantizer, &kAvx2HalfMultiplier});
  }
#endif
  sets.add({"avx2", &kAvx2Decoder, &kAvx2Encoder, &kAvx2Multiplier, &kAvx2Dequantizer,
            &kAvx2Quantizer, &kAvx2HalfMultiplier});
}

#elif defined(LINSPARSE_ARM_KERNELS)

void add_vector_sets(Sets& sets) {
#ifdef __linux__
  const bool has_dot_product = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  const bool has_dot_product = false;
#endif
  // On this architecture the portable multiplier compiles to plain NEON.
  sets.add({"neon", &kNeonDecoder, &kPortableEncoder,
            has_dot_product ? &kNeonMultiplier : &kPortableMultiplier, &kNeonDequantizer,
            &kNeonQuantizer, &kNeonHalfMultiplier});
}

#else

void add_vector_sets(Sets& /*sets*/) {}

#endif

}  // namespace

Span<const KernelSet> available_sets() {
  static const Sets kSets = [] {
    Sets sets;
    add_vector_sets(sets);
    sets.add({"portable", nullptr, &kPortableEncoder, &kPortableMultiplier, &kPortableDequantizer,
              &kPortableQuantizer, &kPortableHalfMultiplier});
    return sets;
  }();
  return {kSets.best_first.data(), kSets.count};
}

const KernelSet& select(const Options& options) {
  const char* const variable = "LINSPARSE_KERNELS";
  const char* const name =
      options.kernels.empty() ? std::getenv(variable) : options.kernels.c_str();
  if (name == nullptr || *name == '\0') return available_sets()[0];
  for (const KernelSet& set : available_sets()) {
    if (set.name == name) return set;
  }
  std::string names;
  for (const KernelSet& set : available_sets()) names += text(", {}", set.name);
  fail(Status::unavailable_kernels, "{}: \"{}\" is not available here; this CPU runs {}",
       options.kernels.empty() ? variable : "kernels", name, names.substr(2));
}

}  // namespace linsparse::kernels
