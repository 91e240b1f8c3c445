// quant_model_description.json: a label for each tensor, among metadata of any JSON type.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>
#include <variant>

#include "checkpoint/schema/json.h"
#include "checkpoint/schema/names.h"
#include "checkpoint/schema/quant_type.h"

namespace linsparse::files::checkpoint {

inline constexpr const char* kDescriptionName = "quant_model_description.json";
inline constexpr const char* kTypeKey = "model_quant_type";

bool is_description_name(std::string_view file_name);

/// Keeps its keys in order. A key with `Role::other` counts as metadata.
class Description {
 public:
  Description() = default;
  explicit Description(const Json& object);

  /// What vllm-mindspore nests under `rank_{rank}`, or null.
  Json nested(int rank) const;

  bool has(const TensorName& key) const { return places_.count(key.text()) != 0; }
  QuantType label(const TensorName& key) const { return parse_quant_type(word(key)); }
  /// The string under `key`, or "".
  std::string word(const TensorName& key) const;
  /// The whole number under `key`, or 0.
  Index number(const TensorName& key) const;
  /// The tensors that have a label.
  std::vector<TensorName> tensors() const;
  /// `model_quant_type` or, without one, the commonest label of a weight that is not FLOAT.
  std::string model_label() const;
  QuantType model_type() const { return parse_quant_type(model_label()); }
  /// Whether any key contains "norm.bias", which makes vllm-ascend give every norm a bias.
  bool mentions_norm_bias() const;
  /// Every string in the metadata, as a normalised path: some name a file of the checkpoint.
  std::set<std::string> mentioned_paths() const;
  /// Without a version, or at "0.0.0", the vendor's tools put the type in the file's name.
  std::string file_name() const;

  void set(const TensorName& key, QuantType label) { put(key.text(), label_of(label)); }
  void set(const TensorName& key, std::string word) { put(key.text(), std::move(word)); }
  void set(const TensorName& key, Index number) { put(key.text(), number); }
  void set_model_type(QuantType type);

  Description without(const std::function<bool(const TensorName&)>& is_unwanted) const;
  /// As it must be once every layer is dense.
  Description decompressed() const;
  std::string to_json() const;

 private:
  /// A `Json` for each label would take too much memory.
  using Value = std::variant<std::string, Index, Json>;

  void put(const std::string& key, Value value);
  template <class T>
  T get(const std::string& key) const;

  std::vector<std::pair<std::string, Value>> entries_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace linsparse::files::checkpoint
