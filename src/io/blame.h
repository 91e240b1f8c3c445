// The operator's errors name an argument. Those about a tensor from a file should name the file.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "linsparse/files/tensor.h"
#include "support/scan.h"

namespace linsparse::files {

/// Returns `call()`. An error that names one of the `arguments` gets that tensor's file. Any other
/// error about a shape, such as a limit on k, gets the first one's.
template <class Call>
auto blaming(std::initializer_list<std::pair<std::string_view, const Tensor&>> arguments,
             const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    if (!error.file().empty()) throw;
    for (const auto& [argument, tensor] : arguments) {
      if (error.tensor() == argument || starts_with(error.cause(), std::string(argument) + ": ")) {
        throw error.in(tensor.file(), tensor.name());
      }
    }
    const bool is_about_a_shape = error.status() == Status::invalid_tensor_dim ||
                                  error.status() == Status::invalid_tensor_size;
    if (!is_about_a_shape || !error.tensor().empty()) throw;
    const Tensor& first = arguments.begin()->second;
    throw error.in(first.file(), first.name());
  }
}

}  // namespace linsparse::files
