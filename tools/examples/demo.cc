// The main job on a generated layer of an LLM's size: compress, run, compare with the reference.
#include <linsparse/linsparse.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace {

using namespace linsparse;

template <class Call>
auto timed(const char* what, Call call) {
  const auto start = std::chrono::steady_clock::now();
  auto result = call();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("  %-26s %9.2f ms\n", what, time.count());
  return result;
}

Index mismatches(const HalfMatrix& a, const HalfMatrix& b) {
  return (a.unaryExpr(&to_bits).array() != b.unaryExpr(&to_bits).array()).count();
}

int demo() {
  constexpr Index kM = 16;
  constexpr Index kN = 11008;
  constexpr Index kK = 4096;
  std::printf("m = %td, k = %td, n = %td; %s kernels, %d threads\n", kM, kK, kN,
              std::string(selected_kernels()).c_str(), default_threads());
  const Int8Matrix x = random_matrix(kM, kK, Distribution::uniform, 1);
  const Int8Matrix dense = random_matrix(kN, kK, Distribution::lowbit, 2);
  const auto bias = random_bias(kN, 3);
  const auto scales = random_deq_scales(kN, 4);

  const Compressed weight = timed("compress", [&] { return compress(dense); });
  const HalfMatrix once =
      timed("run from compressed bytes", [&] { return linear_sparse(x, weight, bias, scales); });
  const Layer layer = timed("prepare a layer", [&] { return Layer(weight, bias, scales); });
  const HalfMatrix prepared = timed("run the prepared layer", [&] { return layer(x); });
  const HalfMatrix expected =
      timed("dense reference", [&] { return reference::linear(x, dense, bias, scales); });

  const auto size = static_cast<double>(weight.weight.size());
  const auto dense_size = static_cast<double>(dense.size());
  std::printf("size: %.1f MB compressed to %.1f MB (%.1f %%)\n", dense_size / 1e6, size / 1e6,
              100 * size / dense_size);
  const Index wrong = mismatches(once, expected) + mismatches(prepared, expected);
  std::printf("mismatches: %td of %td\n", wrong, 2 * expected.size());
  return wrong == 0 ? 0 : 1;
}

}  // namespace

int main() {
  try {
    return demo();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
