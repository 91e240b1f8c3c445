// The quantisation type of a layer or of a model, as a description labels it.
#pragma once

#include <string>
#include <string_view>

namespace linsparse::files::checkpoint {

enum class QuantType {
  unlabelled,
  floating,
  w8a8,
  w8a8s,
  w8a8sc,
  w16a16s,
  w16a16sc,
  foreign,  ///< A type of another operator, such as W8A8_DYNAMIC.
};

QuantType parse_quant_type(std::string_view label);
/// Such as "W8A8SC". Empty for `unlabelled` and `foreign`.
std::string label_of(QuantType type);
/// Such as "w8a8sc", as file names and config.json spell it.
std::string lower_label_of(QuantType type);
std::string lower_case(std::string word);

constexpr QuantType dense_form(QuantType type) {
  if (type == QuantType::w8a8sc) return QuantType::w8a8s;
  return type == QuantType::w16a16sc ? QuantType::w16a16s : type;
}

constexpr QuantType compressed_form(QuantType type) {
  if (type == QuantType::w8a8s) return QuantType::w8a8sc;
  return type == QuantType::w16a16s ? QuantType::w16a16sc : type;
}

constexpr bool is_compressed(QuantType type) { return dense_form(type) != type; }
/// Whether it is compressed, or can be: W8A8S, W16A16S and their compressed forms.
constexpr bool is_sparse(QuantType type) { return is_compressed(compressed_form(type)); }
constexpr bool is_int8(QuantType type) {
  return type == QuantType::w8a8 || dense_form(type) == QuantType::w8a8s;
}

}  // namespace linsparse::files::checkpoint
