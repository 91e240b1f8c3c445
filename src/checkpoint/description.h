// quant_model_description.json: a label for each tensor, among metadata of any JSON type.
#pragma once

#include <rapidjson/fwd.h>

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "linsparse/files/path.h"
#include "linsparse/view.h"

namespace linsparse::files::checkpoint {

inline constexpr const char* kFloat = "FLOAT";
inline constexpr const char* kW8a8 = "W8A8";
inline constexpr const char* kW8a8s = "W8A8S";
inline constexpr const char* kW8a8sc = "W8A8SC";
inline constexpr const char* kW16a16s = "W16A16S";
inline constexpr const char* kW16a16sc = "W16A16SC";

inline constexpr const char* kTypeKey = "model_quant_type";
inline constexpr const char* kDescriptionName = "quant_model_description.json";

/// The ends of the names of the tensors that an int8 layer has beside its weight.
inline constexpr std::array kCompanions{".deq_scale", ".quant_bias", ".input_scale",
                                        ".input_offset"};
bool is_companion(std::string_view tensor);

/// Whether a label or a model's type is W8A8SC or W16A16SC.
bool is_compressed(std::string_view label);
/// W8A8S for W8A8SC and W16A16S for W16A16SC; any other label stays.
std::string dense_label(std::string_view label);
/// W8A8SC for W8A8S and W16A16SC for W16A16S; any other label stays.
std::string compressed_label(std::string_view label);
/// Whether it is one of those four.
inline bool is_sparse(std::string_view label) { return is_compressed(compressed_label(label)); }

/// Whether a key ends as a tensor's name does. The others are metadata.
bool names_a_tensor(std::string_view key);
bool is_description_name(std::string_view file_name);

/// Keeps its keys in order.
class Description {
 public:
  /// Throws unless `bytes` hold a JSON object.
  static Description parse(std::string_view bytes, const Path& file);

  /// What vllm-mindspore nests under `rank_{rank}`, with labels in capitals; else the whole.
  Description of_rank(int rank) const;
  /// How many of `rank_0`, `rank_1`, … are nested here.
  int nested_ranks() const;

  bool has(const std::string& key) const { return places_.count(key) != 0; }
  /// Whether any key contains "norm.bias".
  bool mentions_norm_bias() const { return mentions_norm_bias_; }
  /// The string under `key`, or "".
  std::string label(const std::string& key) const;
  /// The whole number under `key`, or 0.
  Index number(const std::string& key) const;
  /// The keys that have strings, which is every tensor and some metadata.
  std::vector<std::string> labelled_keys() const;
  /// `model_quant_type` or, without one, the commonest label of a weight that is not FLOAT.
  std::string quant_type() const;
  /// Whether `version` is present and not "0.0.0".
  bool has_version() const { return has("version") && label("version") != "0.0.0"; }
  /// Without a version, the vendor's tools put the type in the name.
  std::string file_name() const;

  void set(const std::string& key, std::string label) { put(key, std::move(label)); }
  void set_number(const std::string& key, Index number) { put(key, number); }
  /// The same without the keys that `unwanted` picks.
  Description without(const std::function<bool(const std::string&)>& unwanted) const;
  /// Once every layer is dense.
  Description decompressed() const;

  std::string to_json() const;

 private:
  /// Anything but a string or a whole number is carried along as it was parsed.
  using Parsed = std::shared_ptr<const rapidjson::Value>;
  using Value = std::variant<std::string, Index, Parsed>;

  static Description from(const Parsed& object);
  rapidjson::Document to_document() const;
  void put(const std::string& key, Value value);
  template <class T>
  const T* find(const std::string& key) const;
  const Parsed* nested(int rank) const;

  std::vector<std::pair<std::string, Value>> entries_;
  std::unordered_map<std::string, std::size_t> places_;
  bool mentions_norm_bias_ = false;
};

}  // namespace linsparse::files::checkpoint
