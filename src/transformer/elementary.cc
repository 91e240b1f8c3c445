#include "transformer/elementary.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace linsparse::transformer {
namespace {

constexpr double kPi = 0x1.921fb54442d18p1;
constexpr double kLn2 = 0x1.62e42fefa39efp-1;

constexpr int kTerms = 18;
constexpr auto kInverseFactorials = [] {
  std::array<double, kTerms> values{1};
  for (int i = 1; i < kTerms; ++i) values[i] = values[i - 1] / i;
  return values;
}();

/// sin(angle − turns · π), by its Taylor series. That difference must be within ±π/2.
double sine_of_remainder(double angle, double turns) {
  // π in three parts, of which the first is so short that its product with `turns` is exact.
  constexpr double kHead = static_cast<float>(kPi);
  constexpr double kTail = 0x1.1a62633145c07p-53;
  const double x = angle - turns * kHead - turns * (kPi - kHead) - turns * kTail;
  double sum = 0;
  for (int power = kTerms - 1; power > 0; power -= 2) {
    sum = kInverseFactorials[power] - sum * (x * x);
  }
  return sum * x;
}

bool is_odd(double whole) { return std::floor(whole / 2) * 2 != whole; }

}  // namespace

double sine(double angle) {
  const double turns = std::floor(angle / kPi + 0.5);
  return (is_odd(turns) ? -1 : 1) * sine_of_remainder(angle, turns);
}

double cosine(double angle) {
  const double turns = std::floor(angle / kPi);
  return (is_odd(turns) ? 1 : -1) * sine_of_remainder(angle, turns + 0.5);
}

double exponential(double x) {
  if (std::isnan(x)) return x;
  x = std::clamp(x, -700.0, 700.0);
  const double doublings = std::floor(x / kLn2 + 0.5);
  const double remainder = x - doublings * kLn2;
  double sum = 0;
  for (int power = kTerms - 1; power >= 0; --power) {
    sum = kInverseFactorials[power] + sum * remainder;
  }
  return std::ldexp(sum, static_cast<int>(doublings));
}

double softplus(double x) {
  // ln(1 + e) = 2 artanh(z), whose series falls quickly, as z is at most a third.
  const double e = exponential(-std::abs(x));
  const double z = e / (2 + e);
  double sum = 0;
  for (int power = 27; power > 0; power -= 2) sum = 1.0 / power + sum * (z * z);
  return std::max(x, 0.0) + 2 * z * sum;
}

}  // namespace linsparse::transformer
