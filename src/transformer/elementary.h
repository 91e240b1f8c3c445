// Elementary functions that give the same bits on every machine, as the C library's do not. They
// are accurate to about 12 digits, and their callers keep at most 7.
#pragma once

namespace linsparse::transformer {

/// For angles up to 10⁸ radians, more than any model has positions.
double sine(double angle);
double cosine(double angle);

double exponential(double x);

/// ln(1 + eˣ).
double softplus(double x);

}  // namespace linsparse::transformer
