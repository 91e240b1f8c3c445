// The parts of `compare` that the rest of the library uses too. T is Half, int8 or int32.
#pragma once

#include <string>

#include "linsparse/compare.h"

namespace linsparse::testing {

/// As `compare`, but tries no other layouts.
template <class T>
Comparison compare_elements(MatrixView<const T> actual, MatrixView<const T> expected,
                            const Tolerance& tolerance);

/// Whether the two are equal but for rounding: every element is within the tolerance or, for
/// float16, within the few ULP by which numerics differ.
template <class T>
bool roughly_equal(MatrixView<const T> actual, MatrixView<const T> expected,
                   const Tolerance& tolerance = {});

/// What `Comparison::other_layout` holds. The two may differ in shape.
template <class T>
std::string other_layout(MatrixView<const T> actual, MatrixView<const T> expected,
                         const Tolerance& tolerance);

/// A mismatch's index in `comparison.shape`.
Shape position(const Comparison& comparison, const Mismatch& mismatch);

}  // namespace linsparse::testing
