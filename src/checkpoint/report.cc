#include "checkpoint/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkpoint/layers.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

std::string counted(Index count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shrinkage(Index dense, Index stored) {
  return text("{} dense, {} compressed ({:.1f} %)", size_text(dense), size_text(stored),
              100.0 * stored / dense);
}

/// 0 if it is unknown.
Index dense_bytes(const LayerSummary& layer) {
  return layer.n.value_or(0) * layer.k.value_or(0) * item_size(layer.dtype);
}

std::string layer_table(const std::vector<LayerSummary>& layers) {
  std::size_t width = 0;
  for (const LayerSummary& layer : layers) width = std::max(width, excerpt(layer.name).size());
  const auto row = [&](const auto&... cells) {
    return text("{1:>4}  {2:<{0}} {3:>7} {4:>7} {5:>11} {6:>8} {7:>11}\n", width, cells...);
  };
  const auto number = [](std::optional<Index> size) { return size ? text("{}", *size) : "?"; };
  std::string table = row("rank", "layer", "n", "k", "bytes", "of dense", "raw blocks");
  for (const LayerSummary& layer : layers) {
    const bool has_share = layer.compressed && dense_bytes(layer) > 0;
    table +=
        row(layer.rank, excerpt(layer.name), number(layer.n), number(layer.k), layer.stored_bytes,
            has_share ? text("{:.1f} %", 100.0 * layer.stored_bytes / dense_bytes(layer)) : "-",
            layer.compressed ? text("{}/{}", layer.raw_blocks, layer.blocks) : "-");
  }
  return table;
}

std::string fault_lines(const Faults& faults) {
  std::string lines;
  for (const Fault& fault : faults.list()) lines += to_string(fault) + "\n";
  return lines;
}

Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }
Json or_null(std::optional<Index> value) { return value ? Json(*value) : Json(); }

/// The fields that both JSON reports have.
Json common_json(const Checkpoint& checkpoint, const Faults& faults) {
  Json list = Json::array();
  for (const Fault& fault : faults.list()) {
    list.push_back({{"file", fault.file},
                    {"tensor", or_null(fault.tensor)},
                    {"block", or_null(fault.block)},
                    {"message", fault.message}});
  }
  return {{"quant_type", checkpoint.quant_type},
          {"layout", name(checkpoint.layout)},
          {"tp", checkpoint.tp},
          {"faults", std::move(list)}};
}

std::string formatted(const Json& report) {
  KeyOrder order;
  for (const char* key :
       {"ok",     "quant_type", "layout",       "tp",     "architecture", "runtime",
        "flags",  "advice",     "name",         "rank",   "dtype",        "n",
        "k",      "compressed", "stored_bytes", "blocks", "raw_blocks",   "file",
        "tensor", "block",      "message",      "layers"}) {
    order.emplace(key, order.size());
  }
  return format_json(report, order);
}

/// "model.layers.*.norm.bias" for that tensor of any layer.
std::string without_numbers(const std::string& name) {
  std::string pattern;
  for (std::size_t i = 0; i < name.size(); ++i) {
    pattern += name[i];
    const std::size_t end = name[i] == '.' ? name.find_first_not_of("0123456789", i + 1) : i + 1;
    if (end == i + 1 || end == std::string::npos || name[end] != '.') continue;
    pattern += '*';
    i = end - 1;
  }
  return pattern;
}

}  // namespace

Loading how_to_load(Layout layout, std::string_view quant_type, int tp) {
  const std::string for_vllm = "`linsparse checkpoint compress --layout vllm --tp N`";
  if (quant_type == kW8a8s || quant_type == kW16a16s) {
    const bool fits_vllm =
        quant_type == kW8a8s && (layout == Layout::huggingface || layout == Layout::vllm_ascend);
    return {"", "",
            text("not compressed yet, so not {}{}", compressed_label(quant_type),
                 fits_vllm ? "; " + for_vllm + " makes it so for vllm-ascend" : "")};
  }
  const std::string only = "loads only in this runtime, at this tensor-parallel size";
  switch (layout) {
    case Layout::mindie:
      return {"MindIE", text("worldSize {}", tp), only};
    case Layout::vllm_mindspore:
      return {"vllm-mindspore", text("--tensor-parallel-size {}", tp), only};
    case Layout::vllm_ascend: {
      const std::string sharded = text("--load-format sharded_state --tensor-parallel-size {}", tp);
      if (quant_type != kW8a8sc) return {"vllm-ascend", sharded, only};
      return {"vllm-ascend", "--quantization ascend " + sharded + " --dtype float16",
              only + "; " + for_vllm + " reshards it"};
    }
    case Layout::modelslim:
      return {"", "",
              "msModelSlim's own export, which is in no runtime's layout" +
                  (quant_type == kW8a8sc ? "; " + for_vllm + " converts it for vllm-ascend" : "")};
    case Layout::huggingface:
      break;
  }
  if (quant_type == kW8a8) {
    return {"vllm-ascend", "--quantization ascend",
            "plain W8A8, not W8A8SC: it does not use LinearSparse"};
  }
  if (quant_type == kFloat) return {"", "", "a float model: msModelSlim can quantise it to W8A8S"};
  return {"", "", "not a type that LinearSparse uses"};
}

std::string inspection_text(const Checkpoint& checkpoint) {
  const Loading loading = how_to_load(checkpoint.layout, checkpoint.quant_type, checkpoint.tp);
  const std::vector<LayerSummary> layers = summarise_layers(checkpoint);
  Index dense = 0;
  Index stored = 0;
  for (const LayerSummary& layer : layers) {
    if (!layer.compressed || dense_bytes(layer) == 0) continue;
    dense += dense_bytes(layer);
    stored += layer.stored_bytes;
  }
  // The summary follows the table, which would otherwise scroll it off the screen.
  std::string report = layers.empty() ? "" : layer_table(layers) + "\n";
  const auto add = [&](std::string_view field, std::string_view value) {
    if (!value.empty()) report += text("{:<17}{}\n", field, value);
  };
  add("type", excerpt(checkpoint.quant_type));
  add("layout", name(checkpoint.layout));
  add("tensor parallel", text("{}", checkpoint.tp));
  add("architecture", checkpoint.config ? excerpt(checkpoint.config->architecture) : "");
  add("weights", dense > 0 ? shrinkage(dense, stored) : "");
  add("runtime", loading.runtime);
  add("flags", loading.flags);
  add("note", loading.advice);
  const Faults faults = check_headers(checkpoint);
  if (faults.list().empty()) return report;
  return report + text("\n{}:\n", counted(faults.list().size(), "fault")) + fault_lines(faults);
}

std::string inspection_json(const Checkpoint& checkpoint) {
  const Loading loading = how_to_load(checkpoint.layout, checkpoint.quant_type, checkpoint.tp);
  Json report = common_json(checkpoint, check_headers(checkpoint));
  report["architecture"] = or_null(checkpoint.config ? checkpoint.config->architecture : "");
  report["runtime"] = or_null(loading.runtime);
  report["flags"] = or_null(loading.flags);
  report["advice"] = loading.advice;
  Json& layers = report["layers"] = Json::array();
  for (const LayerSummary& layer : summarise_layers(checkpoint)) {
    layers.push_back({{"name", layer.name},
                      {"rank", layer.rank},
                      {"dtype", name(layer.dtype)},
                      {"n", or_null(layer.n)},
                      {"k", or_null(layer.k)},
                      {"compressed", layer.compressed},
                      {"stored_bytes", layer.stored_bytes},
                      {"blocks", layer.blocks},
                      {"raw_blocks", layer.raw_blocks}});
  }
  return formatted(report);
}

std::string verification_text(const Checkpoint& checkpoint, const Verification& verification) {
  const Index faults = static_cast<Index>(verification.faults.list().size());
  return fault_lines(verification.faults) +
         text("{}: {}, {} layout, {}, {} checked\n",
              faults == 0 ? "OK" : "FAILED with " + counted(faults, "fault"),
              excerpt(checkpoint.quant_type), name(checkpoint.layout),
              counted(checkpoint.tp, "rank"), counted(verification.blocks, "block"));
}

std::string verification_json(const Checkpoint& checkpoint, const Verification& verification) {
  Json report = common_json(checkpoint, verification.faults);
  report["ok"] = verification.faults.list().empty();
  report["blocks"] = verification.blocks;
  return formatted(report);
}

std::string conversion_text(const Conversion& conversion, const Path& target) {
  std::string report;
  std::map<std::string, Index> dropped;
  for (const std::string& name : conversion.dropped_tensors) ++dropped[without_numbers(name)];
  for (const auto& [pattern, count] : dropped) {
    report += text("dropped {} that vLLM has no use for: {}\n", counted(count, "tensor"),
                   excerpt(pattern));
  }
  for (const std::string& file : conversion.left_out_files) {
    report += text("not copied: {}\n", printable(file));
  }
  report += "wrote " + printable(target.string());
  if (const Written& written = conversion.written; written.layers > 0) {
    report += text(": {}, {}", counted(written.layers, "weight"),
                   shrinkage(written.dense_bytes, written.compressed_bytes));
  }
  return report + "\n";
}

std::string size_text(double bytes) {
  if (bytes >= 1e9) return text("{:.2f} GB", bytes / 1e9);
  return bytes >= 1e6 ? text("{:.1f} MB", bytes / 1e6) : text("{:.1f} kB", bytes / 1e3);
}

}  // namespace linsparse::files::checkpoint
