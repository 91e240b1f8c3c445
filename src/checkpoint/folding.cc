#include "checkpoint/folding.h"

#include <cmath>
#include <numeric>

#include "checkpoint/strings.h"
#include "linsparse/matrix.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// In units of the accumulator.
struct Row {
  double sum = 0;
  double quant_bias = 0;
  double bias = 0;

  bool fits(double offset, bool with_bias) const {
    const double folded = with_bias ? bias : 0;
    // The bias and the scale may each have been rounded to 16 bits since.
    const double tolerance = folded == 0 ? 0 : 1.5 + std::abs(folded) / 128;
    return std::abs(quant_bias + offset * sum - folded) <= tolerance;
  }
};

void append_rows(const Whole& whole, const std::string& layer, Index first, Index count,
                 const Options& options, std::vector<Row>& rows) {
  const auto read = [&](const Assembly& values) {
    return read_tensor(values.part({first, 0, count, values.all().cols}), options);
  };
  const Tensor weight = read(*whole.find(layer + ".weight"));
  const Tensor quant_bias = read(*whole.find(layer + ".quant_bias"));
  const Tensor scales = read(*whole.find(layer + ".deq_scale"));
  const Assembly* stored_bias = whole.find(layer + ".bias");
  const bool is_biased = stored_bias != nullptr && stored_bias->dtype == Dtype::float16 &&
                         stored_bias->shape == whole.find(layer + ".quant_bias")->shape;
  const Tensor bias = is_biased ? read(*stored_bias) : Tensor();
  const Int8View matrix = weight.matrix<std::int8_t>("weight");
  for (Index r = 0; r < count; ++r) {
    Row& row = rows.emplace_back();
    row.sum = std::accumulate(&matrix(r, 0), &matrix(r, 0) + matrix.cols(), Index{0});
    row.quant_bias = quant_bias.values<std::int32_t>("quant_bias")[r];
    const float scale = read_deq_scale(scales.values<std::int64_t>("deq_scale")[r]).multiplier;
    const float value = is_biased ? float{bias.values<Half>("bias")[r]} : 0;
    row.bias = value == 0 || !std::isnormal(scale) ? 0 : double{value} / scale;
  }
}

bool all_fit(const std::vector<Row>& rows, double offset, bool with_bias) {
  return std::all_of(rows.begin(), rows.end(),
                     [&](const Row& row) { return row.fits(offset, with_bias); });
}

/// One that all the rows fit, if there is any.
std::optional<double> other_offset(const std::vector<Row>& rows) {
  const auto narrower = [](const Row& a, const Row& b) {
    return std::abs(a.sum) < std::abs(b.sum);
  };
  const Row& widest = *std::max_element(rows.begin(), rows.end(), narrower);
  if (widest.sum == 0) return {};
  for (const bool with_bias : {false, true}) {
    const double offset =
        std::round(((with_bias ? widest.bias : 0) - widest.quant_bias) / widest.sum);
    if (all_fit(rows, offset, with_bias)) return offset;
  }
  return {};
}

bool has_bias(const Model& model, const std::string& layer) {
  return std::any_of(model.modules.begin(), model.modules.end(),
                     [&](const Module& module) { return module.has_bias && module.name == layer; });
}

int offset_of(const Whole& whole, const std::string& layer, const Options& options) {
  const Tensor offset = read_tensor(*whole.find(layer + ".input_offset"), options);
  return offset.values<std::int8_t>("input_offset")[0];
}

/// Wrong shapes have faults of their own.
bool has_one_offset_and_rows(const Whole& whole, const std::string& layer) {
  if (!whole.is_int8(layer)) return false;
  const Assembly& weight = *whole.find(layer + ".weight");
  const Shape per_row{weight.shape[0]};
  return weight.all().area() > 0 && whole.find(layer + ".input_offset")->shape == Shape{1} &&
         whole.find(layer + ".quant_bias")->shape == per_row &&
         whole.find(layer + ".deq_scale")->shape == per_row;
}

bool is_bias_folded(const Whole& whole, const std::string& layer, const Options& options) {
  if (!has_one_offset_and_rows(whole, layer)) return false;
  const Assembly& bias = *whole.find(layer + ".bias");
  if (bias.dtype != Dtype::float16 || bias.shape != whole.find(layer + ".quant_bias")->shape) {
    return false;
  }
  std::vector<Row> rows;
  for (const Assembly& band : bands(*whole.find(layer + ".weight"))) {
    append_rows(whole, layer, static_cast<Index>(rows.size()), band.shape[0], options, rows);
  }
  return all_fit(rows, offset_of(whole, layer, options), true);
}

}  // namespace

void check_folding(const Whole& whole, const std::string& layer, const Window& zeros,
                   Findings& findings, const Options& options) {
  constexpr Index kSampleRows = 32;
  if (!has_one_offset_and_rows(whole, layer)) return;
  const auto sample = [&](Index first, Index count) {
    std::vector<Row> rows;
    append_rows(whole, layer, first, std::min(count, kSampleRows), options, rows);
    return rows;
  };
  const auto fault = [&](const char* end, const std::string& cause) {
    const StoredTensor& tensor = whole.find(layer + end)->origin();
    return Error(Status::invalid_file, cause, {tensor.file, tensor.name});
  };
  const Index n = whole.find(layer + ".weight")->shape[0];
  const Index start =
      zeros.row < kSampleRows && zeros.row + zeros.rows < n ? zeros.row + zeros.rows : 0;
  const std::vector<Row> rows = sample(start, (start < zeros.row ? zeros.row : n) - start);
  const int offset = offset_of(whole, layer, options);
  const bool with_bias = all_fit(rows, offset, true);
  if (!with_bias && !all_fit(rows, offset, false)) {
    const std::optional<double> other = other_offset(rows);
    if (other == 0.0) {
      throw fault(".quant_bias", text("input_offset is {}, but was never folded into it", offset));
    }
    if (!other || n < kEnoughRows) return;
    throw fault(".quant_bias",
                text("was made for the offset {}, but input_offset is {}", *other, offset));
  }
  if (!with_bias) {
    const Error unfolded =
        fault(".bias", "was never folded into quant_bias, so no runtime adds it");
    // Older exports are so for a bias that the family has.
    if (whole.model != nullptr && !has_bias(*whole.model, layer)) throw Error(unfolded);
    findings.notes.emplace_back(unfolded.what());
  }

  // The formula holds, so other rows can be held to it.
  const auto is_refuted = [&](Index first, Index count) {
    const std::vector<Row> suspects = sample(first, count);
    const auto misfits = [&](const Row& row) { return !row.fits(offset, with_bias); };
    return std::count_if(suspects.begin(), suspects.end(), misfits) >= kEnoughRows;
  };
  if (zeros.rows > 0 && is_refuted(zeros.row, zeros.rows)) {
    throw fault(".weight", text("is all zeros in rows {} to {}, where quant_bias says otherwise",
                                zeros.row, zeros.row + zeros.rows - 1));
  }
  const Tensor quant_bias = read_tensor(*whole.find(layer + ".quant_bias"), options);
  Index end = n;
  while (end > 0 && quant_bias.values<std::int32_t>("quant_bias")[end - 1] == 0) --end;
  if (end > 0 && n - end >= kEnoughRows && is_refuted(end, n - end)) {
    throw fault(".quant_bias",
                text("is all zeros from row {}, though input_offset is {}", end, offset));
  }
}

std::string why_redundant(const Whole& whole, const std::string& name, const Options& options) {
  const std::string layer = layer_of(name);
  if (whole.is_unused(name)) {
    if (ends_with(layer, kOriginal)) return "the smoothed norm beside it takes its place";
    if (ends_with(name, ".weight_scale")) return "deq_scale includes it";
    if (ends_with(name, ".inv_freq")) return "runtimes compute it from the config";
    return ends_with(name, ".weight_offset") ? "it is zero" : "it equals the embedding";
  }
  if (!ends_with(name, ".bias")) return "";
  if (is_zero(*whole.find(name), options)) return "it is zero";
  return is_bias_folded(whole, layer, options) ? "quant_bias includes it" : "";
}

}  // namespace linsparse::files::checkpoint
