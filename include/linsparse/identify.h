// Finding which numerics explain what a device or another backend returned.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "linsparse/compare.h"
#include "linsparse/numerics.h"
#include "linsparse/options.h"

namespace linsparse {

/// Both models with every setting of every switch. The fewer changes from the default, the
/// earlier.
const std::vector<Numerics>& all_numerics();

/// The command-line options that select `numerics`, such as "--scale-bits 19". Empty for the
/// default.
std::string to_flags(const Numerics& numerics);

/// How well one combination explains the outputs seen.
struct Candidate {
  Numerics numerics;
  Index mismatches = 0;  ///< Outputs whose bits it does not give.
  Index untested = 0;    ///< Outputs of calls whose scales it refuses: no evidence either way.
};

/// The evidence of any number of calls. Add verdicts up to judge their calls together.
struct Verdict {
  Index outputs = 0;
  std::vector<Candidate> candidates;  ///< In the order of `all_numerics()`; none without outputs.

  Verdict& operator+=(const Verdict& other);

  /// The combinations that give every bit of every output. The data cannot tell them apart.
  std::vector<Numerics> exact() const;
  /// Those, and the ones that are right wherever they could be tested.
  std::vector<Numerics> not_ruled_out() const;
  /// Whether one combination is exact and all others are ruled out.
  bool decided() const { return exact().size() == 1 && not_ruled_out().size() == 1; }
};

/// Holds `actual`, which is `[m, n]`, against what the reference gives under every combination.
/// Of the options, `threads` and `strict` apply.
Verdict identify(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
                 HalfView actual, const Options& options = {});

/// The same for an uncompressed `[n, k]` weight.
Verdict identify(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, HalfView actual,
                 const Options& options = {});

/// The same from the sums x · Wᵀ. If they include the bias, pass `{}` for it.
Verdict identify(Int32View sums, Bias bias, DeqScales deq_scale, HalfView actual,
                 const Options& options = {});

/// One line with the values of each setting that remain, or with the news that none fits.
std::string summary(const Verdict& verdict);

/// What the data shows, what it leaves open and the options to use, as lines of text.
std::string report(const Verdict& verdict);

}  // namespace linsparse
