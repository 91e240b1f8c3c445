// The changes that a conversion makes to config.json.
#include "checkpoint/convert/layout_files.h"
#include "checkpoint/model/floats.h"
#include "checkpoint/verify/runtimes.h"

namespace linsparse::files::checkpoint {
namespace {

Json if_present(const Json& config, const char* key, std::string_view word) {
  return config[key] ? config.with(key, Json::of(word)) : config;
}

Json saying_float16(const Json& config) {
  Json changed = if_present(if_present(config, "dtype", "float16"), "torch_dtype", "float16");
  for (const char* key : {"text_config", "vision_config"}) {
    if (config[key].is_object()) changed = changed.with(key, saying_float16(config[key]));
  }
  return changed;
}

Json without_quantization_config(const Json& config) {
  const char* const key = "quantization_config";
  return with_text_config(config, text_config(config).without(key)).without(key);
}

/// MindIE knows only the spelling of Transformers 4, which Transformers 5 reads too.
Json with_older_rope_keys(const Json& config, const Architecture& architecture) {
  const Json rope = text_config(architecture.config)["rope_parameters"];
  Json text = text_config(config).without("rope_parameters").with("rope_theta", rope["rope_theta"]);
  const Json scaling = text["rope_scaling"].with_defaults(rope).without("rope_theta");
  if (scaling.members().size() > 1) text = text.with("rope_scaling", scaling);
  return with_text_config(config, text);
}

Json for_mindie(Json config, const Architecture& architecture, QuantType type) {
  if (text_config(config)["rope_parameters"] ||
      !why_mindie_misreads_rope(config, architecture).empty()) {
    config = with_older_rope_keys(config, architecture);
  }
  if (architecture.mindie_loader == MindieLoader::qwen_vl) {
    config = with_text_config(config, text_config(config).with("dtype", Json::of("float16")));
  }
  if (architecture.mindie_loader == MindieLoader::qwen && !config["transformers_version"]) {
    config = config.with("transformers_version", Json::of("4.37.0"));  // The first to have Qwen2.
  }
  return config.with("torch_dtype", Json::of("float16"))
      .with("quantize", Json::of(lower_label_of(type)));
}

bool has_only_float16_matrices(const Rank& rank) {
  return std::none_of(rank.tensors.begin(), rank.tensors.end(), [](const auto& entry) {
    const StoredTensor& tensor = entry.second;
    return tensor.shape.size() == 2 && is_float(tensor.dtype) && tensor.dtype != Dtype::float16;
  });
}

}  // namespace

Json config_by_family(const Folder& source, Layout layout) {
  const QuantType type =
      layout == Layout::huggingface ? dense_form(source.type) : compressed_form(source.type);
  Json config = without_quantization_config(saying_float16(source.config));
  // vLLM's Qwen3 knows the function by this name alone.
  if (text_config(config)["hidden_act"].word() == "swish") {
    config = with_text_config(config, text_config(config).with("hidden_act", Json::of("silu")));
  }
  if (layout == Layout::mindie) return for_mindie(config, source.architecture, type);
  return if_present(config, "quantize", lower_label_of(type));
}

Json config_by_identity(const Folder& source) {
  const QuantType type =
      is_compressed(source.type) ? dense_form(source.type) : compressed_form(source.type);
  Json config = if_present(source.config, "quantize", lower_label_of(type));
  if (has_only_float16_matrices(source.ranks.front())) config = saying_float16(config);
  // The quantiser's settings still hold, and other operators' layers may need them. Labels do not.
  const auto members = config["quantization_config"].members();
  const bool has_labels = std::any_of(members.begin(), members.end(), [](const auto& member) {
    return is_sparse(parse_quant_type(member.second.word()));
  });
  return has_labels ? without_quantization_config(config) : config;
}

}  // namespace linsparse::files::checkpoint
