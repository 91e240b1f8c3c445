// Finding which numerics explain what a device or another backend returned.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "linsparse/compare.h"
#include "linsparse/numerics.h"
#include "linsparse/options.h"

namespace linsparse {

/// Both models with every setting of every switch, nearest to the default first.
const std::vector<Numerics>& all_numerics();

/// How well one combination explains the outputs seen.
struct Candidate {
  Numerics numerics;
  Index mismatches = 0;  ///< Outputs whose bits it does not give.
  Index untested = 0;    ///< Outputs of calls whose scales it refuses: no evidence either way.
};

/// Which numerics explain the outputs of some calls. Add verdicts up to judge calls together.
struct Verdict {
  Index outputs = 0;
  std::vector<Candidate> candidates;  ///< In the order of `all_numerics()`; none without outputs.
  /// If no numerics explain a call, but its values are right when a tensor is read in another
  /// order: which, such as "the weight is transposed". Otherwise empty.
  std::string other_layout;

  Verdict& operator+=(const Verdict& other);

  /// The combinations that give every bit of every output. The data cannot tell them apart.
  std::vector<Numerics> exact() const;
  /// Those, and the ones that are right wherever they could be tested.
  std::vector<Numerics> not_ruled_out() const;
  /// Whether one combination is exact and all others are ruled out.
  bool decided() const { return exact().size() == 1 && not_ruled_out().size() == 1; }
};

/// Compares `actual`, which is `[m, n]`, with what the reference gives under every combination.
/// Of the options, `threads` and `strict` apply.
Verdict identify(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
                 HalfView actual, const Options& options = {});

/// The same for an uncompressed `[n, k]` weight.
Verdict identify(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, HalfView actual,
                 const Options& options = {});

/// The same from the sums x · Wᵀ. If they include the bias, pass `{}` for it.
Verdict identify(Int32View sums, Bias bias, DeqScales deq_scale, HalfView actual,
                 const Options& options = {});

/// One line with the values of each setting that fit, or saying that none does.
std::string summary(const Verdict& verdict);

/// What the data shows, what it leaves open and the numerics to use, as lines of text.
std::string report(const Verdict& verdict);

}  // namespace linsparse
