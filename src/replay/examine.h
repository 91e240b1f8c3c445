// What checking cases and replaying dumps share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/operands.h"
#include "linsparse/files/results.h"

namespace linsparse::files {

/// The inputs of a product with an uncompressed weight.
struct DenseCall {
  Tensor x;
  Int8View weight;  ///< `[n, k]`.
  std::optional<Tensor> bias;
  Tensor deq_scale;

  Shape output_shape() const;
};

/// Throws unless `actual` has this type and shape.
void check_output(const Tensor& actual, const Shape& shape, Dtype dtype = Dtype::float16);

// Each fills in all of `result` but its name.
void judge(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result);
void judge(const DenseCall& call, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result);
void record(Comparison comparison, Result& result);

/// Calls `examine(i, options, result)` for each name, in parallel. What it throws becomes that
/// result's problem, and the others go on.
Results examine_all(std::string_view subject, const std::vector<std::string>& names,
                    const Tolerance& tolerance, const Options& options,
                    const std::function<void(Index, const Options&, Result&)>& examine);

}  // namespace linsparse::files
