// A tensor's name, parsed once into its module and its role there.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <tuple>

#include "linsparse/files/tensor.h"

namespace linsparse::files::checkpoint {

enum class Role {
  weight,
  bias,
  deq_scale,
  quant_bias,
  input_scale,
  input_offset,
  weight_scale,
  weight_offset,
  index,
  info,
  inv_freq,
  // What a smoothed norm had before smoothing. Only the unsharded model has these names.
  unsmoothed_weight,
  unsmoothed_bias,
  // Keys of a description, which give sizes.
  weight_outdim,
  bias_outdim,
  weight_shape,
  index_shape,
  /// Any other name, such as "linear_attn.A_log". The module is then the whole name.
  other,
};

/// The tensors that an int8 layer has beside its weight.
inline constexpr std::array kInt8Roles{Role::quant_bias, Role::deq_scale, Role::input_scale,
                                       Role::input_offset};
bool is_int8_role(Role role);

struct TensorName {
  std::string module;
  Role role = Role::other;

  static TensorName parse(std::string_view name);
  std::string text() const;
  /// Another tensor of the same module.
  TensorName with(Role other) const { return {module, other}; }

  bool operator==(const TensorName& other) const {
    return role == other.role && module == other.module;
  }
  bool operator<(const TensorName& other) const {
    const int order = module.compare(other.module);
    return order != 0 ? order < 0 : role < other.role;
  }
};

/// The type in which a runtime holds a tensor that has this role.
Dtype runtime_dtype(Role role);

inline constexpr const char* kHead = "lm_head";
/// msModelSlim puts this after a norm's name, for the norm's smoothed form.
inline constexpr const char* kSmoothedSuffix = ".module";

// What a module's name suggests in any family.
bool looks_like_embedding(std::string_view module);
bool looks_like_head(std::string_view module);
bool looks_like_smoothed_norm(std::string_view module);
bool is_in_a_decoder_layer(std::string_view module);

/// `name` with its first `from`, if it has one, changed to `to`.
std::string replaced(std::string name, std::string_view from, std::string_view to);
/// "model.layers.*.norm.bias" for that tensor of any layer.
std::string without_numbers(const std::string& name);
/// A key that sorts "layers.2" before "layers.10".
std::string natural_key(const std::string& name);

}  // namespace linsparse::files::checkpoint
