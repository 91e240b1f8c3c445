// Taking the names of tensors and files apart.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "io/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

inline bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::any_of(suffixes.begin(), suffixes.end(),
                     [&](std::string_view suffix) { return ends_with(name, suffix); });
}

inline bool contains(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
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

/// "model.layers.*.norm.bias" for that tensor of any layer.
inline std::string without_numbers(const std::string& name) {
  std::string pattern;
  for (std::size_t i = 0; i < name.size(); ++i) {
    pattern += name[i];
    const std::size_t end = name[i] == '.' ? name.find_first_not_of("0123456789", i + 1) : i + 1;
    if (end == i + 1 || end == std::string::npos || name[end] != '.') continue;
    pattern += '*';
    i = end - 1;
  }
  return pattern;
}

/// Sorts "layers.2" before "layers.10", by putting each number's length in front of it.
inline std::string natural_key(const std::string& name) {
  std::string key;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", i), name.size()) - i;
    if (digits > 0) key += text("{:04}", digits);
    key += name.substr(i, std::max<std::size_t>(digits, 1));
    i += std::max<std::size_t>(digits, 1);
  }
  return key;
}

inline std::string lower_case(std::string word) {
  for (char& letter : word) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return word;
}

inline std::string upper_case(std::string word) {
  for (char& letter : word) letter -= letter >= 'a' && letter <= 'z' ? 'a' - 'A' : 0;
  return word;
}

}  // namespace linsparse::files::checkpoint
