// The one judge of other backends' outputs. It rests on the reference alone, so a fault in the
// fast kernels can neither pass a wrong output nor fail a right one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "linsparse/cases.h"
#include "support/scratch.h"

namespace linsparse::testing {

/// The `[n, k]` weight, from the reference's decoder.
std::vector<std::int8_t> decode(const CompressedView& weight, int threads);

/// One call's dot products, computed once for all the numerics that may be asked about. It views
/// its arguments. Of the options, `threads` and `strict` apply.
class Judge {
 public:
  Judge(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
        const Options& options);
  Judge(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, const Options& options);
  Judge(Int32View dots, Bias bias, DeqScales deq_scale, const Options& options);

  void fill_expected(MatrixView<Half> output, const Numerics& numerics) const;
  Comparison compare(HalfView actual, const Tolerance& tolerance, const Numerics& numerics) const;
  Verdict identify(HalfView actual) const;
  /// What `Verdict::other_layout` holds, for an output's values in the order of their storage.
  std::string other_layout(Span<const Half> actual) const;

 private:
  Judge(Index m, Index n, Bias bias, DeqScales deq_scale, const Options& options);
  void multiply(Int8View x, Int8View dense);
  Verdict count_mismatches(HalfView actual) const;
  bool roughly_gives(HalfView actual) const;
  int threads() const;
  template <class Visit>
  void for_each_output(int threads, Visit visit) const;

  Index m_;
  Index n_;
  Bias bias_;
  DeqScales deq_scale_;
  Options options_;
  std::vector<std::int8_t> decoded_;
  Int8View x_;  // This and the weight are empty if the dot products were given.
  Int8View dense_;
  Buffer<std::int32_t> dots_;
};

}  // namespace linsparse::testing
