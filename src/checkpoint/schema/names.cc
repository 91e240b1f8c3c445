#include "checkpoint/schema/names.h"

#include <algorithm>

#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// In the order of `Role`.
constexpr std::string_view kSuffixes[] = {".weight",
                                          ".bias",
                                          ".deq_scale",
                                          ".quant_bias",
                                          ".input_scale",
                                          ".input_offset",
                                          ".weight_scale",
                                          ".weight_offset",
                                          ".index",
                                          ".info",
                                          ".inv_freq",
                                          ".weight (before smoothing)",
                                          ".bias (before smoothing)",
                                          ".weight.outdim",
                                          ".bias.outdim",
                                          ".weight.shape",
                                          ".index.shape",
                                          ""};
static_assert(std::size(kSuffixes) == static_cast<std::size_t>(Role::other) + 1);

bool contains(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

}  // namespace

bool is_int8_role(Role role) { return std::count(kInt8Roles.begin(), kInt8Roles.end(), role) != 0; }

TensorName TensorName::parse(std::string_view name) {
  std::size_t role = 0;
  while (!ends_with(name, kSuffixes[role])) ++role;
  name.remove_suffix(kSuffixes[role].size());
  return {std::string(name), static_cast<Role>(role)};
}

std::string TensorName::text() const {
  return module + std::string(kSuffixes[static_cast<std::size_t>(role)]);
}

Dtype runtime_dtype(Role role) {
  if (role == Role::deq_scale) return Dtype::int64;
  if (role == Role::quant_bias) return Dtype::int32;
  return role == Role::input_offset ? Dtype::int8 : Dtype::float16;
}

bool looks_like_embedding(std::string_view module) {
  return contains(module, "embed") || ends_with(module, ".wte") || ends_with(module, ".wpe");
}

bool looks_like_head(std::string_view module) { return ends_with(module, kHead); }

bool looks_like_smoothed_norm(std::string_view module) {
  return ends_with(module, kSmoothedSuffix);
}

bool is_in_a_decoder_layer(std::string_view module) {
  return contains(module, ".layers.") || starts_with(module, "transformer.h.");
}

std::string replaced(std::string name, std::string_view from, std::string_view to) {
  const std::size_t position = name.find(from);
  return position == std::string::npos ? name : name.replace(position, from.size(), to);
}

std::string without_numbers(const std::string& name) {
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

/// Puts each number's length in front of it.
std::string natural_key(const std::string& name) {
  std::string key;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", i), name.size()) - i;
    if (digits > 0) key += text("{:04}", digits);
    key += name.substr(i, std::max<std::size_t>(digits, 1));
    i += std::max<std::size_t>(digits, 1);
  }
  return key;
}

}  // namespace linsparse::files::checkpoint
