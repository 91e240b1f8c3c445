// Comparing, and the case suite, for C.
#include <string>
#include <vector>

#include "c_api/boundary.h"
#include "linsparse/cases.h"
#include "linsparse/compare.h"

using namespace linsparse;
using namespace linsparse::c_api;

namespace {

/// C can cast const away, so the backend gets a copy, and the verdict rests on the original.
struct OwnedCase : linsparse_case {
  explicit OwnedCase(const Case& inputs) : linsparse_case(), original(inputs), lent(inputs) {
    const CompressedView sizes = lent.compressed();
    name = lent.name.c_str();
    covers = lent.covers.c_str();
    m = lent.m;
    x = lent.x.data();
    weight = {lent.weight.data(),
              sizes.weight.size(),
              lent.index.data(),
              sizes.index.size(),
              lent.n,
              lent.k};
    dense = lent.dense.data();
    bias = lent.bias.data();
    deq_scale = lent.deq_scale.data();
  }

  const Case original;
  Case lent;
};

Tolerance tolerance_of(const char* name) { return name ? parse_tolerance(name) : Tolerance{}; }

void fill(linsparse_comparison* out, bool passed, const Comparison& comparison,
          const std::string& lines) {
  required("comparison", out)->passed = passed ? 1 : 0;
  out->differing = comparison.differing;
  out->mismatches = comparison.mismatches;
  copy_text(lines, out->report);
}

template <class T, class... Tolerances>
linsparse_status compare_as(const T* actual, const T* expected, Index rows, Index cols,
                            linsparse_comparison* out, linsparse_error* error,
                            Tolerances... tolerance) {
  return guarded(error, [&] {
    const auto actual_values = matrix("actual", actual, rows, cols);
    const Comparison comparison = compare(actual_values, matrix("expected", expected, rows, cols),
                                          tolerance_of(tolerance)...);
    fill(out, comparison.passed, comparison, report(comparison));
  });
}

}  // namespace

linsparse_status linsparse_compare(const uint16_t* actual, const uint16_t* expected, int64_t rows,
                                   int64_t cols, const char* tolerance,
                                   linsparse_comparison* comparison, linsparse_error* error) {
  return compare_as(actual, expected, rows, cols, comparison, error, tolerance);
}

linsparse_status linsparse_compare_int8(const int8_t* actual, const int8_t* expected, int64_t rows,
                                        int64_t cols, linsparse_comparison* comparison,
                                        linsparse_error* error) {
  return compare_as(actual, expected, rows, cols, comparison, error);
}

linsparse_status linsparse_compare_int32(const int32_t* actual, const int32_t* expected,
                                         int64_t rows, int64_t cols,
                                         linsparse_comparison* comparison, linsparse_error* error) {
  return compare_as(actual, expected, rows, cols, comparison, error);
}

const char* linsparse_case_name(int64_t number, int32_t strict) {
  const char* name = nullptr;
  guarded(nullptr, [&] {
    // Never destroyed, so that the names last as long as the process.
    static const auto* const lists =
        new std::vector<std::string>[2] { case_names(false), case_names(true) };
    name = lists[strict != 0].at(number).c_str();
  });
  return name;
}

linsparse_status linsparse_case_create(const char* name, uint64_t seed,
                                       const linsparse_case** inputs, linsparse_error* error) {
  return guarded(error, [&] {
    *required("inputs", inputs) = nullptr;
    *inputs = new OwnedCase(make_case(required("name", name), seed));
  });
}

linsparse_status linsparse_case_check(const linsparse_case* inputs, const uint16_t* actual,
                                      const char* tolerance, linsparse_comparison* comparison,
                                      const linsparse_options* options, linsparse_error* error) {
  return guarded(error, [&] {
    const auto& owned = *static_cast<const OwnedCase*>(required("inputs", inputs));
    const Case& original = owned.original;
    const Finding finding =
        check(original, owned.lent, matrix("actual", actual, original.m, original.n),
              tolerance_of(tolerance), options_of(options));
    fill(comparison, finding.passed(), finding.comparison, report(finding));
  });
}

void linsparse_case_destroy(const linsparse_case* inputs) {
  delete static_cast<const OwnedCase*>(inputs);
}
