// Settings with which a model cannot be built, or gives nothing but NaN.
#include <algorithm>
#include <cmath>

#include "checkpoint/verify/checks.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool is_one_of(const Json& value, std::initializer_list<std::string_view> words) {
  return std::count(words.begin(), words.end(), value.word()) != 0;
}

bool is_positive(const Json& value) {
  return value.number().value_or(0) > 0 && std::isfinite(*value.number());
}

class ConfigChecker {
 public:
  ConfigChecker(const Architecture& model, Findings& findings)
      : model_(model), text_(text_config(model.config)), findings_(findings) {}

  void check() {
    check_activation(text_["hidden_act"]);
    const Json eps = text_["rms_norm_eps"];
    expect(is_positive(eps) || eps.number() == 0.0, eps, "a finite number, 0 or more");
    expect_positive(text_["max_position_embeddings"]);
    expect(model_.heads % model_.kv_heads == 0, text_["num_key_value_heads"],
           "a divisor of num_attention_heads");
    expect(text_["pad_token_id"].number().value_or(0) < model_.vocab_size, text_["pad_token_id"],
           "less than vocab_size");
    check_layer_types();
    check_rotary_embedding(text_["rope_parameters"]);
    if (model_.vision_heads == 0) return;
    const Json vision = model_.config["vision_config"];
    check_activation(vision["hidden_act"]);
    expect(require_size(vision["hidden_size"]) % model_.vision_heads == 0, vision["num_heads"],
           "a divisor of its hidden_size");
    expect(require_size(vision["out_hidden_size"]) == model_.hidden_size, vision["out_hidden_size"],
           "the language model's hidden_size");
  }

 private:
  void expect(bool holds, const Json& value, std::string_view expected) {
    if (holds) return;
    findings_.add(Severity::unusable, Code::bad_config, {kConfigName},
                  text("{}: expected {}, found {}", value.path(), expected, value.summary()));
  }

  void expect_positive(const Json& value) {
    expect(is_positive(value), value, "a finite number above 0");
  }

  void check_activation(const Json& name) {
    expect(is_one_of(name, {"silu",
                            "swish",
                            "gelu",
                            "gelu_10",
                            "gelu_accurate",
                            "gelu_fast",
                            "gelu_new",
                            "gelu_python",
                            "gelu_python_tanh",
                            "gelu_pytorch_tanh",
                            "hardswish",
                            "laplace",
                            "leaky_relu",
                            "linear",
                            "mish",
                            "quick_gelu",
                            "relu",
                            "relu2",
                            "relu6",
                            "sigmoid",
                            "sqrtsoftplus",
                            "tanh"}),
           name, "an activation that Transformers has, such as \"silu\"");
  }

  void check_layer_types() {
    const Json types = text_["layer_types"];
    const std::vector<Json> items = types.items();
    expect(!types || static_cast<Index>(items.size()) == require_size(text_["num_hidden_layers"]),
           types, "an entry for each of num_hidden_layers");
    for (const Json& type : items) {
      expect(is_one_of(type, {"full_attention", "sliding_attention", "linear_attention"}), type,
             "a kind of attention");
      if (type.word() == "sliding_attention") expect_positive(text_["sliding_window"]);
    }
  }

  void check_rotary_embedding(const Json& rope) {
    expect_positive(rope["rope_theta"]);
    expect(model_.head_dim % 2 == 0, text_["head_dim"], "an even number");
    const Json type = rope["rope_type"];
    expect(is_one_of(type, {"default", "linear", "dynamic", "yarn", "llama3", "longrope",
                            "proportional", "mrope"}),
           type, "a type that Transformers has");
    if (rope["factor"] || is_one_of(type, {"linear", "dynamic", "yarn", "llama3"})) {
      expect_positive(rope["factor"]);
    }
    for (const char* key : {"low_freq_factor", "high_freq_factor"}) {
      if (type.word() == "llama3") expect_positive(rope[key]);
    }
    const double pairs = model_.head_dim * rope["partial_rotary_factor"].number().value_or(1) / 2;
    const std::string each_pair = text("the {} pairs of columns that rotate", pairs);
    for (const char* key : {"short_factor", "long_factor"}) {
      expect(type.word() != "longrope" || rope[key].items().size() == std::floor(pairs), rope[key],
             "a factor for each of " + each_pair);
    }
    double sum = 0;
    for (const Json& section : rope["mrope_section"].items()) sum += section.number().value_or(0);
    expect(!rope["mrope_section"] || sum == std::floor(pairs), rope["mrope_section"],
           "sections that add up to " + each_pair);
  }

  const Architecture& model_;
  Json text_;
  Findings& findings_;
};

}  // namespace

void check_config(const Architecture& architecture, Findings& findings) {
  ConfigChecker(architecture, findings).check();
}

}  // namespace linsparse::files::checkpoint
