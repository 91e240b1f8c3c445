#include "transformer/dispatch.h"

#include "kernels/dispatch.h"
#include "support/text.h"

namespace linsparse::transformer {

const Kernels& select_kernels(const Options& options) {
  [[maybe_unused]] const std::string_view name = kernels::select(options).name;
#if defined(LINSPARSE_X86_KERNELS)
  if (name == "avx512") return kernels::kAvx512Transformer;
  if (name != "portable") return kernels::kAvx2Transformer;
#elif defined(LINSPARSE_ARM_KERNELS)
  if (name != "portable") return kernels::kNeonTransformer;
#endif
  return kernels::kPortableTransformer;
}

void check_shape(bool fits, std::string_view tensor, std::string_view expected) {
  if (fits) return;
  fail_at({"", std::string(tensor)}, Status::invalid_tensor_dim, "expected {}", expected);
}

}  // namespace linsparse::transformer
