#include "kernels/dispatch.h"

#include <cstdlib>

#include "support/text.h"

#if defined(LINSPARSE_ARM_KERNELS) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace linsparse::kernels {
namespace {

#ifdef LINSPARSE_X86_KERNELS

// __builtin_cpu_supports also checks that the system saves the wider registers. Every CPU with
// AVX2, BMI2 and FMA has F16C, which older compilers cannot ask about.
void add_vector_sets(std::vector<KernelSet>& sets) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma")) {
    return;
  }
#ifdef LINSPARSE_EMULATE_AVX512
  const bool has_vnni = true;
  const bool has_vbmi2 = true;
#else
  const bool has_vnni = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  const bool has_vbmi2 =
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
#endif
  if (has_vnni) {
    sets.push_back({"avx512", has_vbmi2 ? &kAvx512Decoder : &kAvx2Decoder,
                    has_vbmi2 ? &kAvx512Encoder : &kAvx2Encoder,
                    __builtin_cpu_is("amd") ? &kAvx512MultiplierForAmd : &kAvx512Multiplier,
                    &kAvx512Dequantizer, &kAvx512Quantizer});
  }
  sets.push_back(
      {"avx2", &kAvx2Decoder, &kAvx2Encoder, &kAvx2Multiplier, &kAvx2Dequantizer, &kAvx2Quantizer});
}

#elif defined(LINSPARSE_ARM_KERNELS)

void add_vector_sets(std::vector<KernelSet>& sets) {
#ifdef __linux__
  const bool has_dot_product = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  const bool has_dot_product = false;
#endif
  // On this architecture the portable multiplier compiles to plain NEON.
  sets.push_back({"neon", &kNeonDecoder, &kPortableEncoder,
                  has_dot_product ? &kNeonMultiplier : &kPortableMultiplier, &kNeonDequantizer,
                  &kNeonQuantizer});
}

#else

void add_vector_sets(std::vector<KernelSet>& /*sets*/) {}

#endif

}  // namespace

const std::vector<KernelSet>& available_sets() {
  // Never destroyed, so that the library still works in another object's destructor.
  static const auto* const sets = [] {
    auto* best_first = new std::vector<KernelSet>;
    add_vector_sets(*best_first);
    best_first->push_back({"portable", nullptr, &kPortableEncoder, &kPortableMultiplier,
                           &kPortableDequantizer, &kPortableQuantizer});
    return best_first;
  }();
  return *sets;
}

const KernelSet& select(const Options& options) {
  const char* const variable = "LINSPARSE_KERNELS";
  const char* const name =
      options.kernels.empty() ? std::getenv(variable) : options.kernels.c_str();
  if (name == nullptr || *name == '\0') return available_sets().front();
  for (const KernelSet& set : available_sets()) {
    if (set.name == name) return set;
  }
  std::string names;
  for (const KernelSet& set : available_sets()) names += text(", {}", set.name);
  fail(Status::unavailable_kernels, "{}: \"{}\" is not available here; this CPU runs {}",
       options.kernels.empty() ? variable : "kernels", name, names.substr(2));
}

}  // namespace linsparse::kernels
