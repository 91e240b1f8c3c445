// Taking the names of tensors and files apart.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "io/scan.h"

namespace linsparse::files::checkpoint {

inline bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (ends_with(name, suffix)) return true;
  }
  return false;
}

/// `name` with its first `from`, if it has one, changed to `to`.
inline std::string replaced(std::string name, std::string_view from, std::string_view to) {
  const std::size_t position = name.find(from);
  return position == std::string::npos ? name : name.replace(position, from.size(), to);
}

/// "a.b" for the tensor "a.b.weight".
inline std::string layer_of(const std::string& tensor) {
  return tensor.substr(0, tensor.rfind('.'));
}

}  // namespace linsparse::files::checkpoint
