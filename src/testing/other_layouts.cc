// Finding out that a kernel computes the right values, but stores or reads a tensor in another
// order than we do.
#include <algorithm>
#include <utility>

#include "support/matrix_layout.h"
#include "support/text.h"
#include "testing/comparing.h"
#include "testing/judge.h"

namespace linsparse::testing {
namespace {

/// A tensor's values, if they are taken to be in one layout.
template <class T>
struct Reading {
  std::vector<T> values;
  Index cols = 0;
  std::string words;  ///< Such as "x is transposed". Empty for row-major.

  MatrixView<const T> rows_from(Index first) const {
    return {&values[first * cols], static_cast<Index>(values.size()) / cols - first, cols};
  }
};

/// Row-major comes first, if the size suits it.
template <class T>
std::vector<Reading<T>> readings(std::string_view tensor, Span<const T> stored, Index rows,
                                 Index cols) {
  std::vector<Reading<T>> all;
  for (const MatrixLayout layout : kMatrixLayouts) {
    auto values = to_row_major(stored, rows, cols, layout);
    if (!values) continue;
    all.push_back({*std::move(values), cols,
                   layout.is_row_major() ? "" : text("{} is {}", tensor, layout.name())});
  }
  return all;
}

template <class T>
std::vector<Reading<T>> readings(std::string_view tensor, MatrixView<const T> matrix) {
  return readings<T>(tensor, flatten(matrix), matrix.rows(), matrix.cols());
}

std::string both(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ", and " + second;
}

}  // namespace

bool Judge::roughly_gives(HalfView actual) const {
  std::vector<Half> values(m_ * n_);
  const MatrixView<Half> expected(values.data(), m_, n_);
  fill_expected(expected, {Model::ieee});  // This model takes any word.
  return roughly_equal<Half>(actual, expected) || !count_mismatches(actual).exact().empty();
}

std::string Judge::other_layout(Span<const Half> actual) const {
  const auto outputs = readings("the output", actual, m_, n_);
  // `judge_from(row)` multiplies x from that row on. One row rules out most layouts, at 1/m of the
  // cost.
  const auto fitting_output = [&](const auto& judge_from) -> const Reading<Half>* {
    const Judge last_row = judge_from(m_ - 1);
    for (const Reading<Half>& output : outputs) {
      if (last_row.roughly_gives(output.rows_from(m_ - 1)) &&
          judge_from(0).roughly_gives(output.rows_from(0))) {
        return &output;
      }
    }
    return nullptr;
  };
  Options options = options_;
  options.strict = false;

  if (x_.data() == nullptr) {
    for (const auto& sums : readings("the tensor of sums", Int32View(dots_.data(), m_, n_))) {
      const auto* const output = fitting_output(
          [&](Index row) { return Judge(sums.rows_from(row), bias_, deq_scale_, options); });
      if (output != nullptr) return both(sums.words, output->words);
    }
    return "";
  }
  const auto weights = readings("the weight", dense_);
  for (const auto& x : readings("x", x_)) {
    for (const auto& weight : weights) {
      const auto* const output = fitting_output([&](Index row) {
        return Judge(x.rows_from(row), weight.rows_from(0), bias_, deq_scale_, options);
      });
      if (output != nullptr) return both(both(x.words, weight.words), output->words);
    }
  }
  return "";
}

}  // namespace linsparse::testing
