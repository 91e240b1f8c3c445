#include <cstring>

#include "linsparse/compare.h"

namespace linsparse {
namespace {

template <class T>
bool have_same_bits(MatrixView<const T> a, MatrixView<const T> b) {
  if (a.rows() != b.rows() || a.cols() != b.cols()) return false;
  const Index run = a.col_stride() == 1 && b.col_stride() == 1 ? a.cols() : 1;
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < a.cols(); j += run) {
      if (std::memcmp(&a(i, j), &b(i, j), run * sizeof(T)) != 0) return false;
    }
  }
  return true;
}

}  // namespace

bool same_bits(HalfView a, HalfView b) { return have_same_bits(a, b); }
bool same_bits(Int8View a, Int8View b) { return have_same_bits(a, b); }
bool same_bits(Int32View a, Int32View b) { return have_same_bits(a, b); }

}  // namespace linsparse
