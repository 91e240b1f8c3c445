// Runs the main job and the case suite, and prints a digest of every output bit, which must not
// depend on how this program was built. It has an fmt and an Eigen GEMM of its own.
#include <fmt/core.h>
#include <linsparse/linsparse.h>

#include <cstdint>
#include <cstdio>
#include <string>

namespace ls = linsparse;

namespace {

std::uint64_t digest = 0;
int failures = 0;

void check(const std::string& what, const ls::HalfMatrix& actual, const ls::HalfMatrix& expected) {
  const ls::Comparison comparison = ls::compare(actual, expected);
  if (!comparison.passed) {
    fmt::print(stderr, "{}: {}", what, ls::report(comparison));
    ++failures;
  }
  for (const ls::Half value : actual.reshaped()) digest = digest * 1000003 + ls::to_bits(value);
}

void run_main_job() {
  const auto x = ls::random_matrix(16, 1024, ls::Distribution::uniform, 1);
  const auto dense = ls::random_matrix(768, 1024, ls::Distribution::bell, 2);
  const auto scales = ls::random_deq_scales(dense.rows(), 3);
  const ls::Compressed weight = ls::compress(dense);
  const ls::HalfMatrix expected = ls::reference::linear(x, dense, {}, scales);
  const ls::Int32Matrix sums = x.cast<std::int32_t>() * dense.cast<std::int32_t>().transpose();
  check("linear_sparse", ls::linear_sparse(x, weight, {}, scales), expected);
  check("Layer", ls::Layer(weight, {}, scales)(x), expected);
  check("own GEMM", ls::dequantize(sums, scales), expected);
}

// The suite has the ties, subnormals and overflows that fast math would get wrong.
void run_suite() {
  for (const std::string& name : ls::case_names()) {
    const ls::Case c = ls::make_case(name);
    for (const ls::Model model : {ls::Model::documented, ls::Model::ieee}) {
      ls::Options options;
      options.numerics.model = model;
      const ls::HalfMatrix expected = c.expected(options.numerics);
      for (const char* kernels : {"portable", ""}) {
        options.kernels = kernels;
        check(name, ls::linear_sparse(c.x_view(), c.compressed(), c.bias, c.deq_scale, options),
              expected);
      }
    }
  }
}

}  // namespace

int main() try {
  run_main_job();
  run_suite();
  fmt::print("{:016x}\n", digest);
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
