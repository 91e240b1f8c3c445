#include "support/testing.h"

#include <utility>

namespace linsparse::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

template <class Bits, class T>
AssertionResult compare_as(const Matrix<T>& actual, const Matrix<T>& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) {
    return AssertionFailure() << "the shapes differ";
  }
  if (std::memcmp(actual.data(), expected.data(), actual.size() * sizeof(T)) == 0) {
    return AssertionSuccess();
  }
  const auto* const a = reinterpret_cast<const Bits*>(actual.data());
  const auto* const e = reinterpret_cast<const Bits*>(expected.data());
  const Index i = std::mismatch(a, a + actual.size(), e).first - a;
  return AssertionFailure() << "at (" << i / actual.cols() << ", " << i % actual.cols()
                            << "): " << std::int64_t{a[i]} << ", expected " << std::int64_t{e[i]};
}

}  // namespace

AssertionResult same_bits(const HalfMatrix& actual, const HalfMatrix& expected) {
  return compare_as<std::uint16_t>(actual, expected);
}
AssertionResult same_bits(const Int8Matrix& actual, const Int8Matrix& expected) {
  return compare_as<std::int8_t>(actual, expected);
}
AssertionResult same_bits(const Int32Matrix& actual, const Int32Matrix& expected) {
  return compare_as<std::int32_t>(actual, expected);
}

AssertionResult is_error(const std::optional<Error>& error, Status status,
                         const std::string& part_of_message) {
  if (!error) return AssertionFailure() << "it was accepted";
  if (error->status() == status && std::strstr(error->what(), part_of_message.c_str()) != nullptr) {
    return AssertionSuccess();
  }
  return AssertionFailure() << "status " << static_cast<int>(error->status()) << ": "
                            << error->what();
}

Problem::Problem(Index m, Index n, Index k, Distribution distribution, std::uint64_t seed)
    : Problem(random_matrix(m, k, Distribution::uniform, 2 * seed),
              random_matrix(n, k, distribution, 2 * seed + 1),
              seed % 4 == 3 ? Mode::high : Mode::low) {}

Problem::Problem(Int8Matrix x_values, Int8Matrix dense_values, Mode mode)
    : x(std::move(x_values)),
      dense(std::move(dense_values)),
      weight(compress(dense, mode)),
      bias(random_bias(dense.rows(), 1)),
      scales(random_deq_scales(dense.rows(), 2)) {}

HalfMatrix Problem::expected(const Numerics& numerics) const {
  return reference::linear(x, dense, bias, scales, numerics);
}

HalfMatrix Problem::run_once(const Options& options) const {
  return linear_sparse(x, weight, bias, scales, options);
}

Layer Problem::layer(const Options& options) const { return {weight, bias, scales, options}; }

}  // namespace linsparse::test
