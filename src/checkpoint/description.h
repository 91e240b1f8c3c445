// quant_model_description.json: a label for each tensor, among metadata of any JSON type.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace linsparse::files::checkpoint {

inline constexpr std::string_view kFloat = "FLOAT";
inline constexpr std::string_view kW8a8 = "W8A8";
inline constexpr std::string_view kW8a8s = "W8A8S";
inline constexpr std::string_view kW8a8sc = "W8A8SC";
inline constexpr std::string_view kW16a16s = "W16A16S";
inline constexpr std::string_view kW16a16sc = "W16A16SC";

inline constexpr std::string_view kDescriptionName = "quant_model_description.json";

/// Whether a label or a model's type is W8A8SC or W16A16SC.
bool is_compressed(std::string_view label);
/// W8A8S for W8A8SC and W16A16S for W16A16SC; any other label stays.
std::string dense_label(std::string_view label);
/// W8A8SC for W8A8S and W16A16SC for W16A16S; any other label stays.
std::string compressed_label(std::string_view label);

/// Never changes, and is cheap to copy.
class Description {
 public:
  /// Throws unless `bytes` hold a JSON object. Errors call it `source`.
  static Description parse(std::string_view bytes, const std::string& source);

  /// What vllm-mindspore nests under `rank_{rank}`; for other layouts, the whole.
  Description of_rank(int rank) const;
  /// How many of `rank_0`, `rank_1`, … are nested here.
  int nested_ranks() const;

  /// The string under `key`, or "".
  std::string label(const std::string& key) const;
  /// The keys that have strings, which is every tensor and some metadata.
  std::vector<std::string> labelled_keys() const;
  /// `model_quant_type` or, without one, the commonest label of a weight that is not FLOAT.
  std::string quant_type() const;
  /// The n that MindIE records for a W16A16SC layer, or 0.
  Index outdim(const std::string& layer) const;
  /// Whether `version` is present and not "0.0.0".
  bool has_version() const;

  /// For msModelSlim's export, once these layers are compressed to `quant_type`.
  Description compressed(const std::vector<std::string>& layers, std::string_view quant_type) const;
  /// Once every layer is dense.
  Description decompressed() const;
  /// For the vllm-ascend layout.
  Description for_vllm() const;

  std::string to_json() const;

 private:
  Description() = default;
  Description with_entries(Json entries) const;

  std::shared_ptr<const Json> entries_;
  std::shared_ptr<const KeyOrder> order_;
};

}  // namespace linsparse::files::checkpoint
