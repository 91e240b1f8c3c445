#include "checkpoint/verify/quant_bias.h"

#include <cmath>
#include <numeric>

#include "io/formats/dtypes.h"
#include "linsparse/matrix.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// In units of the accumulator.
struct Row {
  double weight_sum = 0;
  double quant_bias = 0;
  double bias = 0;

  bool fits(double offset, bool includes_bias) const {
    const double included = includes_bias ? bias : 0;
    // The bias and the scale may each have been rounded to 16 bits since.
    const double tolerance = included == 0 ? 0 : 1.5 + std::abs(included) / 128;
    return std::abs(quant_bias + offset * weight_sum - included) <= tolerance;
  }
};

/// An int8 layer whose tensors fit each other.
struct CheckedLayer : Int8Layer {
  const LazyTensor* bias = nullptr;  ///< Null unless it is float16, with a value for each row.

  /// None if a type or a shape is wrong, which has a fault of its own.
  static std::optional<CheckedLayer> find(const Unsharded& model, const std::string& name) {
    const std::optional<Int8Layer> layer = model.int8_layer(name);
    if (!layer) return {};
    const Shape per_row{layer->weight.shape[0]};
    if (layer->weight.all().area() == 0 || layer->input_offset.shape != Shape{1} ||
        layer->quant_bias.shape != per_row || layer->deq_scale.shape != per_row) {
      return {};
    }
    const LazyTensor* bias = model.find({name, Role::bias});
    const bool has_bias =
        bias != nullptr && bias->dtype == Dtype::float16 && bias->shape == per_row;
    return CheckedLayer{*layer, has_bias ? bias : nullptr};
  }

  int read_offset() const {
    const Tensor offset = read_tensor(input_offset, {});
    return offset.values<std::int8_t>("input_offset")[0];
  }

  std::vector<Row> read_rows(Index first, Index count, const Options& options) const {
    const auto read = [&](const LazyTensor& all) {
      return read_tensor(all.rows(first, count), options);
    };
    const Tensor weights = read(weight);
    const Tensor quant_biases = read(quant_bias);
    const std::vector<std::uint64_t> words = deq_scale_words(read(deq_scale));
    const Tensor biases = bias != nullptr ? read(*bias) : Tensor();
    const Int8View matrix = weights.matrix<std::int8_t>("weight");
    std::vector<Row> rows(count);
    for (Index r = 0; r < count; ++r) {
      rows[r].weight_sum = std::accumulate(&matrix(r, 0), &matrix(r, 0) + matrix.cols(), Index{0});
      rows[r].quant_bias = quant_biases.values<std::int32_t>("quant_bias")[r];
      const float scale = linsparse::read_deq_scale(words[r]).multiplier;
      const float value = bias != nullptr ? float{biases.values<Half>("bias")[r]} : 0;
      rows[r].bias = value == 0 || !std::isnormal(scale) ? 0 : double{value} / scale;
    }
    return rows;
  }
};

Index count_misfits(const std::vector<Row>& rows, double offset, bool includes_bias) {
  return std::count_if(rows.begin(), rows.end(),
                       [&](const Row& row) { return !row.fits(offset, includes_bias); });
}

/// One that all the rows fit, if there is any.
std::optional<double> other_offset(const std::vector<Row>& rows) {
  const Row& largest = *std::max_element(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::abs(a.weight_sum) < std::abs(b.weight_sum);
  });
  if (largest.weight_sum == 0) return {};
  for (const bool includes_bias : {false, true}) {
    const double offset =
        std::round(((includes_bias ? largest.bias : 0) - largest.quant_bias) / largest.weight_sum);
    if (count_misfits(rows, offset, includes_bias) == 0) return offset;
  }
  return {};
}

bool may_have_bias(const Architecture& architecture, const std::string& layer) {
  const auto is_biased = [&](const Module& each) { return each.has_bias && each.name == layer; };
  return !architecture.is_known() ||
         std::any_of(architecture.modules.begin(), architecture.modules.end(), is_biased);
}

bool is_in_quant_bias(const Unsharded& model, const TensorName& bias, const Options& options) {
  const std::optional<CheckedLayer> layer = CheckedLayer::find(model, bias.module);
  if (!layer || layer->bias == nullptr) return false;
  Index first = 0;
  for (const LazyTensor& chunk : chunks(layer->weight)) {
    const std::vector<Row> rows = layer->read_rows(first, chunk.shape[0], options);
    if (count_misfits(rows, layer->read_offset(), true) > 0) return false;
    first += chunk.shape[0];
  }
  return true;
}

}  // namespace

void check_quant_bias(const Unsharded& model, const std::string& name, const Rect& zero_rows,
                      Findings& findings, const Options& options) {
  constexpr Index kSampleRows = 32;
  const std::optional<CheckedLayer> layer = CheckedLayer::find(model, name);
  if (!layer) return;
  const auto sample = [&](Index first, Index count) {
    return layer->read_rows(first, std::min(count, kSampleRows), options);
  };
  const auto fault = [&](std::string message) {
    findings.damage(Code::wrong_quant_bias, layer->quant_bias.origin().place(), std::move(message));
  };
  const Index n = layer->weight.shape[0];
  const Index after_zeros = zero_rows.row + zero_rows.rows;
  const Index start = zero_rows.row < kSampleRows && after_zeros < n ? after_zeros : 0;
  const std::vector<Row> rows = sample(start, (start < zero_rows.row ? zero_rows.row : n) - start);
  const int offset = layer->read_offset();
  const bool includes_bias = count_misfits(rows, offset, true) == 0;
  if (!includes_bias && count_misfits(rows, offset, false) > 0) {
    const std::optional<double> other = other_offset(rows);
    if (other == 0.0) {
      fault(text("was computed without input_offset, which is {}", offset));
    } else if (other && n >= kEnoughRows) {
      fault(text("was computed for the offset {}, but input_offset is {}", *other, offset));
    }
    return;
  }
  if (!includes_bias) {
    // Older exports are like this for a bias that the family has.
    findings.add(may_have_bias(*model.architecture, name) ? Severity::note : Severity::damaged,
                 Code::unfolded_bias, layer->bias->origin().place(),
                 "is not included in quant_bias, so no runtime adds it");
  }

  // The formula holds, so other rows can be held to it.
  const auto is_refuted = [&](Index first, Index count) {
    return count_misfits(sample(first, count), offset, includes_bias) >= kEnoughRows;
  };
  if (zero_rows.rows > 0 && is_refuted(zero_rows.row, zero_rows.rows)) {
    return findings.damage(Code::zero_weights, layer->weight.origin().place(),
                           text("is all zeros in rows {} to {}, where quant_bias says otherwise",
                                zero_rows.row, after_zeros - 1));
  }
  const std::vector<std::int32_t> quant_bias = layer->read_bias(true);
  Index end = n;
  while (end > 0 && quant_bias[end - 1] == 0) --end;
  if (end > 0 && n - end >= kEnoughRows && is_refuted(end, n - end)) {
    fault(text("is all zeros from row {}, though input_offset is {}", end, offset));
  }
}

std::string why_redundant(const Unsharded& model, const TensorName& name, const Options& options) {
  if (name.role != Role::bias || model.architecture->is_draft_head(name)) {
    return model.why_unused(name);
  }
  if (is_zero(*model.find(name), options)) return "it is zero";
  return is_in_quant_bias(model, name, options) ? "quant_bias includes it" : "";
}

}  // namespace linsparse::files::checkpoint
