// The reports as text. Lists are long and come first, so that each summary stays on the screen.
#include <algorithm>
#include <map>

#include "checkpoint/schema/names.h"
#include "io/formats/dtypes.h"
#include "linsparse/files/checkpoint_reports.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

std::string counted(Index count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(double bytes) {
  if (bytes >= 1e9) return text("{:.2f} GB", bytes / 1e9);
  return bytes >= 1e6 ? text("{:.1f} MB", bytes / 1e6) : text("{:.1f} kB", bytes / 1e3);
}

std::string shrinkage(Index dense, Index stored) {
  return text("{} dense, {} compressed ({:.1f} %)", size_text(dense), size_text(stored),
              100.0 * stored / dense);
}

/// 0 if it is unknown.
Index dense_bytes(const LayerInfo& layer) {
  return layer.n.value_or(0) * layer.k.value_or(0) * item_size(layer.dtype);
}

/// Counts lines that differ only in their layers' numbers as one.
class Tally {
 public:
  void add(const std::string& line) {
    const auto [place, is_new] =
        places_.try_emplace(checkpoint::without_numbers(line), lines_.size());
    if (is_new) lines_.push_back({line, place->first, 0});
    ++lines_[place->second].count;
  }

  /// At most `most`, and then one that counts the rest.
  std::vector<std::string> lines(std::size_t most) const {
    std::vector<std::string> result;
    for (const auto& [line, pattern, count] : lines_) {
      if (result.size() == most) break;
      result.push_back(printable(count == 1 ? line : text("{} (× {})", pattern, count)));
    }
    if (lines_.size() > most) result.push_back(text("and {} more", lines_.size() - most));
    return result;
  }

 private:
  struct Line {
    std::string first;
    std::string pattern;
    Index count;
  };
  std::vector<Line> lines_;
  std::map<std::string, std::size_t> places_;
};

std::string prefixed(std::string_view prefix, const std::vector<std::string>& lines) {
  Tally tally;
  for (const std::string& line : lines) tally.add(line);
  std::string all;
  for (const std::string& line : tally.lines(lines.size())) all += text("{}{}\n", prefix, line);
  return all;
}

std::string layer_table(const std::vector<LayerInfo>& layers) {
  std::size_t width = 0;
  for (const LayerInfo& layer : layers) width = std::max(width, excerpt(layer.name).size());
  const auto row = [&](const auto&... cells) {
    return text("{1:>4}  {2:<{0}} {3:>7} {4:>7} {5:>11} {6:>8} {7:>11}\n", width, cells...);
  };
  const auto number = [](std::optional<Index> size) { return size ? text("{}", *size) : "?"; };
  std::string table = row("rank", "layer", "n", "k", "bytes", "of dense", "raw blocks");
  for (const LayerInfo& layer : layers) {
    const bool has_ratio = layer.compressed && dense_bytes(layer) > 0;
    table +=
        row(layer.rank, excerpt(layer.name), number(layer.n), number(layer.k), layer.stored_bytes,
            has_ratio ? text("{:.1f} %", 100.0 * layer.stored_bytes / dense_bytes(layer)) : "-",
            layer.compressed ? text("{}/{}", layer.raw_blocks, layer.blocks) : "-");
  }
  return table;
}

std::string fault_lines(const std::vector<Diagnostic>& faults) {
  std::string lines;
  for (const Diagnostic& fault : faults) lines += report(fault) + "\n";
  return lines;
}

std::vector<std::string> lines_of(const std::vector<Diagnostic>& notes) {
  std::vector<std::string> lines;
  lines.reserve(notes.size());
  for (const Diagnostic& note : notes) lines.push_back(report(note));
  return lines;
}

std::string weights_line(const std::vector<LayerInfo>& layers) {
  Index dense = 0;
  Index stored = 0;
  for (const LayerInfo& layer : layers) {
    if (!layer.compressed || dense_bytes(layer) == 0) continue;
    dense += dense_bytes(layer);
    stored += layer.stored_bytes;
  }
  return dense > 0 ? shrinkage(dense, stored) : "";
}

std::string memory_line(const Inspection& inspection) {
  if (inspection.card_bytes.empty()) return "";
  const Index most = *std::max_element(inspection.card_bytes.begin(), inspection.card_bytes.end());
  const bool is_dense = inspection.layout == Layout::vllm_ascend;
  return text("{} of weights, floats included{}", size_text(most),
              is_dense ? "; vllm-ascend allocates the dense size" : "");
}

}  // namespace

std::string report(const Inspection& inspection) {
  constexpr std::size_t kMostLines = 6;
  std::string all = inspection.layers.empty() ? "" : layer_table(inspection.layers) + "\n";
  if (!inspection.faults.empty()) all += fault_lines(inspection.faults) + "\n";
  const auto add = [&](std::string_view field, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      if (!line.empty()) all += text("{:<17}{}\n", std::exchange(field, ""), printable(line));
    }
  };
  Tally floats;
  for (const std::string& layer : inspection.float_layers) floats.add(excerpt(layer));
  Tally outside;
  for (const auto& [layer, n, k, reason] : inspection.outside_limits) {
    outside.add(text("{} is [{}, {}]; {}", excerpt(layer), n, k, reason));
  }
  add("type", {excerpt(inspection.quant_type)});
  add("layout", {std::string(name(inspection.layout))});
  add("tensor parallel", {text("{}", inspection.tp)});
  add("architecture", {excerpt(inspection.architecture)});
  add("weights", {weights_line(inspection.layers)});
  add("on each rank", {memory_line(inspection)});
  if (!inspection.layers.empty()) add("float layers", floats.lines(kMostLines));
  add("outside limits", outside.lines(kMostLines));
  if (inspection.other_chip) {
    add("chip", {"exported for another chip: a 310P has no float32 deq_scale and no bfloat16, so "
                 "convert it first"});
  }
  add("runtime", {inspection.runtime});
  add("flags", {inspection.flags});
  std::vector<std::string> advice;
  for (std::string_view rest = inspection.advice; !rest.empty();) {
    advice.emplace_back(take_until(rest, "\n"));
  }
  add("advice", advice);
  add("to convert it", {inspection.command});
  add("note", lines_of(inspection.notes));
  if (!inspection.faults.empty()) {
    add("faults", {text("{}, listed above", inspection.faults.size())});
  }
  return all;
}

std::string report(const Verification& verification) {
  const auto faults = static_cast<Index>(verification.faults.size());
  std::string verdict = text("{}: {}, {} layout, {}, {} checked",
                             faults == 0 ? "OK" : "FAILED with " + counted(faults, "fault"),
                             excerpt(verification.quant_type), name(verification.layout),
                             counted(verification.tp, "rank"),
                             verification.blocks > 0 ? counted(verification.blocks, "block")
                                                     : counted(verification.tensors, "tensor"));
  if (verification.against) {
    verdict +=
        text("; {} {} {}", counted(verification.compared, "tensor"),
             faults == 0 ? "match" : "compared with", printable(verification.against->string()));
  }
  if (!verification.skipped.empty()) verdict += "; see what was skipped above";
  return fault_lines(verification.faults) + prefixed("skipped ", verification.skipped) +
         prefixed("note: ", lines_of(verification.notes)) + verdict + "\n";
}

std::string report(const Conversion& conversion) {
  std::vector<std::string> lines;
  lines.reserve(conversion.dropped.size());
  for (const auto& [tensor, why] : conversion.dropped) {
    lines.push_back(text("dropped {}: {}", excerpt(tensor), why));
  }
  std::map<std::string, Index> rounded;
  for (const auto& [tensor, type] : conversion.rounded) ++rounded[type];
  for (const auto& [type, count] : rounded) {
    lines.push_back(text("rounded {} from {} to float16", counted(count, "tensor"), type));
  }
  for (const Diagnostic& fault : conversion.cured) lines.push_back("cured " + report(fault));
  std::string all = prefixed("", lines);
  for (const std::string& file : conversion.left_out) {
    all += text("not copied: {}\n", printable(file));
  }
  for (const auto& [file, target] : conversion.links) {
    all += text("kept as a link: {} -> {}\n", printable(file), printable(target));
  }
  all += prefixed("note: ", lines_of(conversion.notes)) + "wrote " +
         printable(conversion.target.string());
  if (conversion.layers > 0) {
    all += text(": {}, {}", counted(conversion.layers, "weight"),
                shrinkage(conversion.dense_bytes, conversion.compressed_bytes));
  }
  return all + "\n";
}

}  // namespace linsparse::files
