// The operator's errors name an argument. Those about a tensor from a file should name the file.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "linsparse/files/tensor.h"

namespace linsparse::files {

template <class Call>
auto blaming(std::initializer_list<std::pair<std::string_view, const Tensor&>> arguments,
             const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    for (const auto& [argument, tensor] : arguments) {
      if (error.tensor() == argument) throw error.in(tensor.file(), tensor.name());
    }
    throw;
  }
}

}  // namespace linsparse::files
