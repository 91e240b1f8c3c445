// From C's arguments to the library's, and from its exceptions to statuses.
#pragma once

#include <cstddef>
#include <string_view>

#include "linsparse/c_api.h"
#include "linsparse/options.h"
#include "linsparse/quantize.h"
#include "support/text.h"

namespace linsparse::c_api {

/// For a handler: the status of the exception in flight, which it describes in `error`.
linsparse_status describe_exception(linsparse_error* error);

template <class Call>
linsparse_status guarded(linsparse_error* error, const Call& call) {
  try {
    call();
    return LINSPARSE_OK;
  } catch (const std::exception&) {
    return describe_exception(error);
  }
}

/// Cuts `characters` short if it must, and ends them with a NUL.
template <std::size_t Size>
void copy_text(std::string_view characters, char (&buffer)[Size]) {
  buffer[characters.copy(buffer, Size - 1)] = '\0';
}

template <class T>
T* required(const char* argument, T* pointer) {
  if (pointer == nullptr) fail_at({"", argument}, Status::invalid_param, "found a NULL pointer");
  return pointer;
}

/// C has no float16, so bits stand for one.
inline const Half* typed(const std::uint16_t* bits) { return reinterpret_cast<const Half*>(bits); }
inline Half* typed(std::uint16_t* bits) { return reinterpret_cast<Half*>(bits); }
template <class T>
T* typed(T* values) {
  return values;
}

template <class T>
auto matrix(const char* argument, T* values, Index rows, Index cols) {
  required(argument, values);
  return MatrixView(typed(values), rows, detail::checked_cols(argument, rows, cols));
}

inline Bias bias_of(const std::int32_t* bias, Index n) { return {bias, bias == nullptr ? 0 : n}; }
inline DeqScales scales_of(const std::uint64_t* words, Index n) {
  return {required("deq_scale", words), n};
}

Options options_of(const linsparse_options* options);
CompressedView weight_of(const linsparse_weight* weight);
/// For an x of k columns.
Quantization quantization_of(const linsparse_quantization* quantization, Index k);

}  // namespace linsparse::c_api
