// The public API, on a small Llama that is made here. The Python tests cover the layouts' rules.
#include "linsparse/files/checkpoint.h"

#include <fstream>
#include <map>
#include <thread>

#include "linsparse/files/safetensors.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

using files::Checkpoint;
using files::Layout;
using files::Path;
using files::Tensor;

class CheckpointTest : public ::testing::Test {
 protected:
  static constexpr Index kHidden = 256;
  static constexpr Index kVocabulary = 70;
  static constexpr const char* kDown = "model.layers.0.mlp.down_proj";

  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "linsparse-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root = pattern;
    make_model(384);
  }
  void TearDown() override { std::filesystem::remove_all(root); }

  void make_model(Index intermediate_size) {
    inner = intermediate_size;
    add_float("model.embed_tokens", {kVocabulary, kHidden});
    add_float("lm_head", {kVocabulary, kHidden});
    add_float("model.norm", {kHidden});
    const std::string layer = "model.layers.0.";
    add_float(layer + "input_layernorm", {kHidden});
    add_float(layer + "post_attention_layernorm", {kHidden});
    add_int8(layer + "self_attn.q_proj", kHidden, kHidden);
    add_int8(layer + "self_attn.k_proj", kHidden / 2, kHidden);
    add_int8(layer + "self_attn.v_proj", kHidden / 2, kHidden);
    add_int8(layer + "self_attn.o_proj", kHidden, kHidden);
    add_int8(layer + "mlp.gate_proj", inner, kHidden);
    add_int8(layer + "mlp.up_proj", inner, kHidden);
    add_int8(kDown, kHidden, inner);
  }

  Checkpoint save(const std::string& name) const {
    const Path folder = root / name;
    std::filesystem::create_directory(folder);
    files::save_safetensors(folder / "quant_model_weight_w8a8s.safetensors", tensors);
    std::ofstream(folder / "config.json")
        << R"({"model_type": "llama", "hidden_size": 256, "vocab_size": 70, "num_hidden_layers": 1,
               "num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": )"
        << inner << "}";
    std::string labels = R"({"version": "1.0.0")";
    for (const auto& [key, tensor] : tensors) {
      labels += ", \"" + key +
                (key.find("_proj") == std::string::npos ? R"(": "FLOAT")" : R"(": "W8A8S")");
    }
    std::ofstream(folder / "quant_model_description.json") << labels << "}";
    return Checkpoint(folder);
  }

  Checkpoint compress(const Checkpoint& source, const std::string& name, Layout layout, int tp,
                      int threads = 0) const {
    Options options;
    options.threads = threads;
    return Checkpoint(source.compress(root / name, layout, tp, options).target);
  }

  void expect_the_model(const files::UnshardedModel& model) const {
    EXPECT_EQ(model.names().size(), tensors.size());
    for (const auto& [name, tensor] : tensors) {
      const Tensor found = model.tensor(name);
      EXPECT_EQ(found.shape(), tensor.shape()) << name;
      EXPECT_TRUE(found.bytes().chars() == tensor.bytes().chars()) << name;
    }
  }

  void add_float(const std::string& module, const Shape& shape) {
    std::vector<Half> values(shape[0] * (shape.size() == 2 ? shape[1] : 1));
    for (Half& value : values) value = Half(random.between(-1000, 1000) / 512.0F);
    tensors[module + ".weight"] = Tensor::adopt(values, shape);
  }

  void add_int8(const std::string& layer, Index n, Index k) {
    std::vector<std::int8_t> weight(n * k);
    fill_random({weight.data(), n, k}, Distribution::bell, random());
    const std::vector<std::uint64_t> words = random_deq_scales(n, random());
    tensors[layer + ".weight"] = Tensor::adopt(weight, Shape{n, k});
    tensors[layer + ".quant_bias"] = Tensor::adopt(random_bias(n, random()));
    tensors[layer + ".deq_scale"] =
        Tensor::adopt(std::vector<std::int64_t>(words.begin(), words.end()));
    tensors[layer + ".input_scale"] = Tensor::adopt(std::vector{Half(0.05F)});
    tensors[layer + ".input_offset"] = Tensor::adopt(std::vector{Half(-3.0F)});
  }

  /// Changes one value of a tensor.
  template <class T>
  void set(const std::string& name, Index at, T value) {
    const auto old = tensors.at(name).values<T>(name);
    std::vector<T> values(old.begin(), old.end());
    values[at] = value;
    tensors[name] = Tensor::adopt(values, tensors[name].shape());
  }

  Path root;
  Index inner = 0;
  SplitMix64 random{1};
  std::map<std::string, Tensor> tensors;
};

TEST_F(CheckpointTest, EveryLayoutHoldsTheSameModel) {
  const Checkpoint source = save("source");
  const Checkpoint vllm = compress(source, "vllm", Layout::vllm_ascend, 4);
  const Checkpoint mindie = compress(vllm, "mindie", Layout::mindie, 2);
  const Checkpoint back(mindie.decompress(root / "back", Layout::huggingface).target);
  EXPECT_EQ(vllm.tp(), 4);
  EXPECT_EQ(mindie.layout(), Layout::mindie);
  EXPECT_EQ(mindie.quant_type(), "W8A8SC");
  EXPECT_THAT(mindie.config(), ::testing::HasSubstr(R"("quantize": "w8a8sc")"));
  EXPECT_EQ(mindie.tensor("model.embed_tokens.weight", 1).shape(),
            (Shape{kVocabulary + 1, kHidden}));
  EXPECT_EQ(vllm.inspect().float_layers, std::vector<std::string>{"lm_head"});
  EXPECT_EQ(back.tensor_names(), source.tensor_names());
  for (const Checkpoint* checkpoint : {&vllm, &mindie, &back}) {
    expect_the_model(checkpoint->unsharded());
    const files::Verification verification = checkpoint->verify_against(source);
    EXPECT_TRUE(verification.passed()) << report(verification);
    EXPECT_EQ(verification.compared, static_cast<Index>(tensors.size()));
  }
}

TEST_F(CheckpointTest, ALayerIsWhatItsRankRuns) {
  const Checkpoint mindie = compress(save("source"), "mindie", Layout::mindie, 2);
  const Index k = inner / 2;
  HalfMatrix x(3, k);
  for (Index i = 0; i < x.size(); ++i) x(i) = Half(random.between(-900, 900) / 128.0F);
  const Int8Matrix quantized = reference::quantize(x, {{Half(0.05F)}, {-3}, Runtime::mindie});
  const auto own = [&](const char* end) -> const Tensor& {
    return tensors.at(kDown + std::string(end));
  };
  for (const int rank : {0, 1}) {
    const Int8View weight =
        own(".weight").matrix<std::int8_t>("weight").block(0, rank * k, kHidden, k);
    const Bias bias = rank == 0 ? own(".quant_bias").values<std::int32_t>("bias") : Bias();
    const auto scales = own(".deq_scale").values<std::int64_t>("deq_scale");
    const HalfMatrix expected = reference::linear(quantized, weight, bias, scales);
    EXPECT_TRUE(same_bits(mindie.layer(kDown, rank)(x), expected));
    EXPECT_TRUE(same_bits(mindie.unsharded().layer(kDown, rank)(x), expected));
    EXPECT_EQ(mindie.unsharded().column_shares(kDown).at(rank).first, rank * k);

    const Case inputs = mindie.make_case(kDown, rank, 5);
    EXPECT_TRUE(
        same_bits(inputs.expected(), reference::linear(inputs.x_view(), weight, bias, scales)));
    EXPECT_TRUE(same_bits(decompress(inputs.compressed()), weight));
  }
}

TEST_F(CheckpointTest, AChangedWeightIsNamed) {
  const Checkpoint vllm = compress(save("source"), "vllm", Layout::vllm_ascend, 2);
  const std::string name = kDown + std::string(".weight");
  set<std::int8_t>(name, 6 * inner - 1, 99);
  const std::vector<files::Diagnostic> faults = vllm.verify_against(save("other")).faults;
  ASSERT_EQ(faults.size(), 1U);
  EXPECT_EQ(faults[0].file, "model-rank-1-part-0.safetensors");
  EXPECT_EQ(faults[0].tensor, name);
  EXPECT_THAT(faults[0].message, ::testing::HasSubstr("row 5, column 383"));
}

TEST_F(CheckpointTest, DamageThatIsFoundWhileWritingLeavesNothing) {
  set("lm_head.weight", kVocabulary * kHidden - 1, from_bits(0x7E00));
  const Checkpoint source = save("source");
  EXPECT_FALSE(source.verify().passed());
  try {
    compress(source, "vllm", Layout::vllm_ascend, 2);
    ADD_FAILURE() << "a NaN was converted";
  } catch (const Error& error) {
    EXPECT_EQ(error.file(), "quant_model_weight_w8a8s.safetensors");
    EXPECT_EQ(error.tensor(), "lm_head.weight");
    EXPECT_THAT(error.cause(), ::testing::HasSubstr("NaN in row 69"));
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(root), {}), 1);
}

TEST_F(CheckpointTest, ThreadsWriteTheSameBytes) {
  make_model(4352);  // Enough for a weight to have several bands.
  const Checkpoint source = save("source");
  const Checkpoint one = compress(source, "one", Layout::vllm_ascend, 1, 1);
  std::thread other([&] { compress(source, "three", Layout::vllm_ascend, 1, 3); });
  const Checkpoint four = compress(source, "four", Layout::vllm_ascend, 1, 4);
  other.join();
  for (const Checkpoint& several : {Checkpoint(root / "three"), four}) {
    for (const std::string& name : one.tensor_names()) {
      EXPECT_TRUE(several.tensor(name).bytes().chars() == one.tensor(name).bytes().chars()) << name;
    }
  }
  Options options;
  options.threads = 4;
  four.decompress(root / "back", Layout::huggingface, options);
  expect_the_model(Checkpoint(root / "back").unsharded());
}

}  // namespace
}  // namespace linsparse::test
