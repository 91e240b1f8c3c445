// What most tests of the library need.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <optional>
#include <string>

#include "linsparse/linsparse.h"

namespace linsparse::test {

/// Runs a suite once for each kernel set that this CPU has.
class EachKernelSet : public ::testing::TestWithParam<std::string> {
 protected:
  static Options options(int threads = 1, Numerics numerics = {}) {
    return {numerics, false, threads, GetParam()};
  }
};

#define ON_EACH_KERNEL_SET(Suite)                                                    \
  INSTANTIATE_TEST_SUITE_P(Kernels, Suite, ::testing::ValuesIn(available_kernels()), \
                           [](const auto& kernel_set) { return kernel_set.param; })

/// As the public `same_bits`, but a failure says where.
::testing::AssertionResult same_bits(const HalfMatrix& actual, const HalfMatrix& expected);
::testing::AssertionResult same_bits(const Int8Matrix& actual, const Int8Matrix& expected);
::testing::AssertionResult same_bits(const Int32Matrix& actual, const Int32Matrix& expected);

template <class Call>
std::optional<Error> error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

::testing::AssertionResult is_error(const std::optional<Error>& error, Status status,
                                    const std::string& part_of_message);

#define EXPECT_REFUSED(statement, status, part_of_message) \
  EXPECT_TRUE(is_error(error_of([&] { statement; }), Status::status, part_of_message))

/// Random operands, and the reference's answer for them.
struct Problem {
  Problem(Index m, Index n, Index k, Distribution distribution, std::uint64_t seed);
  Problem(Int8Matrix x_values, Int8Matrix dense_values, Mode mode = Mode::low);

  HalfMatrix expected(const Numerics& numerics = {}) const;
  HalfMatrix run_once(const Options& options) const;
  Layer layer(const Options& options) const;

  Int8Matrix x;
  Int8Matrix dense;
  Compressed weight;
  std::vector<std::int32_t> bias;
  std::vector<std::uint64_t> scales;
};

}  // namespace linsparse::test
