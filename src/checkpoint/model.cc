#include "checkpoint/model.h"

#include <array>

#include "checkpoint/strings.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kFusions{{
    {".q_proj.", ".qkv_proj."},
    {".k_proj.", ".qkv_proj."},
    {".v_proj.", ".qkv_proj."},
    {".gate_proj.", ".gate_up_proj."},
    {".up_proj.", ".gate_up_proj."},
}};

bool is_llama(const Config& config) {
  return config.architecture == "LlamaForCausalLM" || config.architecture == "llama";
}
bool is_qwen2(const Config& config) {
  return config.architecture == "Qwen2ForCausalLM" || config.architecture == "qwen2";
}
bool is_qwen3(const Config& config) {
  return config.architecture == "Qwen3ForCausalLM" || config.architecture == "qwen3";
}

Index padded_vocabulary(const Config& config) { return round_up(config.vocab_size, 64); }

Part split(std::string name, Index size, Index most_shards = kMaxRanks) {
  return {std::move(name), size, size, most_shards};
}

Part unsplit(std::string name, Index size) { return split(std::move(name), size, 1); }

std::vector<Part> qkv_parts(const Config& config, const std::string& attention) {
  const Index kv_rows = config.kv_heads * config.head_dim;
  return {split(attention + "q_proj", config.heads * config.head_dim),
          split(attention + "k_proj", kv_rows, config.kv_heads),
          split(attention + "v_proj", kv_rows, config.kv_heads)};
}

/// Key-value heads are shared out evenly, or each is repeated on equally many ranks.
bool splits_kv_heads(const Config& config, int tp) {
  return config.kv_heads % tp == 0 || tp % config.kv_heads == 0;
}

std::vector<Part> with_suffix(std::vector<Part> parts, const char* suffix) {
  for (Part& part : parts) part.name += suffix;
  return parts;
}

class ModelBuilder {
 public:
  ModelBuilder(const Config& config, const Recipe& recipe) : config_(config), recipe_(recipe) {}

  std::vector<Slot> build() && {
    if (config_.tied_embeddings) {
      add_embedding("lm_head.weight").aliases = {"model.embed_tokens.weight"};
    } else {
      add_embedding("model.embed_tokens.weight");
      add_embedding("lm_head.weight");
    }
    for (Index layer = 0; layer < config_.layers; ++layer) {
      add_decoder_layer(text("model.layers.{}.", layer));
    }
    add_norm("model.norm", config_.hidden_size);
    return std::move(slots_);
  }

 private:
  void add_decoder_layer(const std::string& prefix) {
    const std::string attention = prefix + "self_attn.";
    const std::string mlp = prefix + "mlp.";
    const Index inner = config_.intermediate_size;
    add_norm(prefix + "input_layernorm", config_.hidden_size);
    add_linear(attention + "qkv_proj", Axis::rows, qkv_parts(config_, attention),
               config_.attention_bias || is_qwen2(config_));
    add_linear(attention + "o_proj", Axis::cols,
               {split(attention + "o_proj", config_.heads * config_.head_dim)},
               config_.attention_bias);
    if (is_qwen3(config_)) {
      add_norm(attention + "q_norm", config_.head_dim);
      add_norm(attention + "k_norm", config_.head_dim);
    }
    for (const char* scale : {"_q_scale", "_k_scale", "_v_scale", "_prob_scale"}) {
      add_unsplit(attention + "attn." + scale, Dtype::float32, {}).absent = Absent::one;
    }
    add_norm(prefix + "post_attention_layernorm", config_.hidden_size);
    add_linear(mlp + "gate_up_proj", Axis::rows,
               {split(mlp + "gate_proj", inner), split(mlp + "up_proj", inner)}, config_.mlp_bias);
    add_linear(mlp + "down_proj", Axis::cols, {split(mlp + "down_proj", inner)}, config_.mlp_bias);
  }

  /// The weight's other dimension is the hidden size.
  void add_linear(const std::string& layer, Axis axis, const std::vector<Part>& parts,
                  bool has_bias) {
    const bool quantised = recipe_.is_quantised(layer);
    const Index hidden = config_.hidden_size;
    slots_.push_back({layer + ".weight",
                      quantised ? Dtype::int8 : Dtype::float16,
                      {hidden, hidden},
                      axis,
                      with_suffix(parts, ".weight")});

    const auto rows = axis == Axis::rows ? parts : std::vector{unsplit(layer, hidden)};
    const auto add_per_row = [&](const char* suffix, Dtype dtype, Absent absent) {
      slots_.push_back(
          {layer + suffix, dtype, {0}, Axis::rows, with_suffix(rows, suffix), {}, absent});
    };
    if (has_bias) add_per_row(".bias", Dtype::float16, quantised ? Absent::zeros : Absent::refuse);
    if (!quantised) return;
    add_per_row(".deq_scale", Dtype::int64, Absent::refuse);
    add_per_row(".quant_bias", Dtype::int32, Absent::refuse);
    add_shared_input(layer + ".input_scale", Dtype::float16);
    add_shared_input(layer + ".input_offset", Dtype::int8);
  }

  void add_shared_input(const std::string& name, Dtype dtype) {
    const std::vector<std::string> names = unfused_names(name);
    slots_.push_back(
        {name, dtype, {1}, Axis::rows, {unsplit(names[0], 1)}, {names.begin() + 1, names.end()}});
  }

  void add_norm(const std::string& norm, Index size) {
    add_unsplit(norm + ".weight", Dtype::float16, {size});
    if (recipe_.norm_bias)
      add_unsplit(norm + ".bias", Dtype::float16, {size}).absent = Absent::zeros;
  }

  Slot& add_embedding(const std::string& name) {
    const Part rows{name, config_.vocab_size, padded_vocabulary(config_), kMaxRanks};
    return slots_.emplace_back(
        Slot{name, Dtype::float16, {0, config_.hidden_size}, Axis::rows, {rows}});
  }

  Slot& add_unsplit(const std::string& name, Dtype dtype, const Shape& shape) {
    const Part all = unsplit(name, shape.empty() ? 1 : shape[0]);
    return slots_.emplace_back(Slot{name, dtype, shape, Axis::rows, {all}});
  }

  const Config& config_;
  const Recipe& recipe_;
  std::vector<Slot> slots_;
};

Index total_share(const std::vector<Part>& parts, int tp) {
  Index size = 0;
  for (const Part& part : parts) size += part.share_size(tp);
  return size;
}

}  // namespace

Shape Slot::shape_with(Index size_along_axis) const {
  Shape result = shape;
  if (!result.empty()) result[axis == Axis::rows ? 0 : 1] = size_along_axis;
  return result;
}

Shape Slot::shape_at(int tp) const { return shape_with(total_share(parts, tp)); }

bool is_known_architecture(const Config& config) {
  return is_llama(config) || is_qwen2(config) || is_qwen3(config);
}

void check_shardable(const Config& config, int tp) {
  check_sizes(config);
  const auto require = [&](bool divides, std::string_view what, Index size) {
    if (!divides) {
      fail(Status::invalid_param, "tensor-parallel size {} does not divide {} = {}", tp, what,
           size);
    }
  };
  require(config.heads % tp == 0, "num_attention_heads", config.heads);
  require(splits_kv_heads(config, tp), "(and is no multiple of) num_key_value_heads",
          config.kv_heads);
  require(config.intermediate_size % tp == 0, "intermediate_size", config.intermediate_size);
  require(padded_vocabulary(config) % tp == 0, "vocab_size, padded to a multiple of 64,",
          padded_vocabulary(config));
}

std::vector<Slot> model_slots(const Config& config, const Recipe& recipe) {
  return ModelBuilder(config, recipe).build();
}

int tp_for_qkv_rows(const Config& config, Index rows) {
  if (config.kv_heads == 0 || config.head_dim == 0) return 0;
  const std::vector<Part> parts = qkv_parts(config, "");
  for (int tp = 1; tp <= std::min<Index>(config.heads, kMaxRanks); ++tp) {
    if (config.heads % tp == 0 && splits_kv_heads(config, tp) && total_share(parts, tp) == rows) {
      return tp;
    }
  }
  return 0;
}

std::vector<std::string> unfused_names(const std::string& tensor) {
  std::vector<std::string> names;
  for (const auto& [part, fused] : kFusions) {
    if (tensor.find(fused) != std::string::npos) names.push_back(replaced(tensor, fused, part));
  }
  return names.empty() ? std::vector{tensor} : names;
}

std::string fused_name(const std::string& tensor) {
  std::string name = tensor;
  for (const auto& [part, fused] : kFusions) name = replaced(name, part, fused);
  return name;
}

}  // namespace linsparse::files::checkpoint
