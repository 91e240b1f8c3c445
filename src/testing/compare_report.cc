// Tolerances and comparisons as text.
#include <algorithm>
#include <charconv>

#include "linsparse/compare.h"
#include "support/text.h"
#include "testing/arguments.h"
#include "testing/comparing.h"

namespace linsparse {
namespace {

constexpr std::string_view kUlpPrefix = "ulp:";

std::string describe_value(Comparison::Type type, std::int32_t value) {
  if (type != Comparison::Type::float16) return text("{:>11}", value);
  const auto bits = static_cast<std::uint16_t>(value);
  return text("{:>11.5g} (0x{:04X})", static_cast<float>(from_bits(bits)), bits);
}

std::string describe_distance(const Mismatch& mismatch) {
  if (!mismatch.ulps) return "not finite";
  if (*mismatch.ulps == 0) return (mismatch.actual & 0x7FFF) == 0 ? "sign of zero" : "another NaN";
  return text("{} ULP", *mismatch.ulps);
}

std::string histogram_lines(const Comparison& comparison) {
  constexpr Index kLongestBar = 30;
  Index most = 1;
  for (const Comparison::Bin& bin : comparison.histogram) most = std::max(most, bin.count);
  std::string lines =
      comparison.type == Comparison::Type::float16 ? "ULP apart:\n" : "difference:\n";
  for (const auto& [range, count] : comparison.histogram) {
    lines += text("  {:>10}  {:>{}}  {}\n", range, count, std::to_string(most).size(),
                  std::string((count * kLongestBar + most - 1) / most, '*'));
  }
  return lines;
}

std::string mismatch_lines(const Comparison& comparison, std::string_view title,
                           const std::vector<Mismatch>& mismatches) {
  std::string lines = text("{} mismatches:\n", title);
  for (const Mismatch& mismatch : mismatches) {
    lines +=
        text("  {:<{}}  actual {}  expected {}  {}\n",
             to_string(testing::position(comparison, mismatch)), to_string(comparison.shape).size(),
             describe_value(comparison.type, mismatch.actual),
             describe_value(comparison.type, mismatch.expected), describe_distance(mismatch));
  }
  return lines;
}

std::string map_lines(const Comparison::Map& map) {
  constexpr std::size_t kCellsPerLabel = 16;
  const std::size_t margin = std::to_string((map.lines.size() - 1) * map.cell_rows).size() + 2;
  std::string ruler(margin + 1, ' ');
  for (std::size_t cell = 0; cell < map.lines.front().size(); cell += kCellsPerLabel) {
    ruler.resize(margin + 1 + cell, ' ');
    ruler += std::to_string(cell * map.cell_cols);
  }
  std::string lines =
      text("map, in cells of {} x {} (. no mismatch, x up to half, X over half, # all):\n{}\n",
           map.cell_rows, map.cell_cols, ruler);
  for (std::size_t i = 0; i < map.lines.size(); ++i) {
    lines += text("{:>{}} {}\n", i * map.cell_rows, margin, map.lines[i]);
  }
  return lines;
}

}  // namespace

Tolerance parse_tolerance(std::string_view name) {
  if (name == "exact") return {Tolerance::Kind::exact};
  if (name == "atb") return {Tolerance::Kind::atb};
  if (name == "atb-old") return {Tolerance::Kind::atb_old};
  if (name.substr(0, kUlpPrefix.size()) == kUlpPrefix) {
    Tolerance tolerance{Tolerance::Kind::ulp};
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + kUlpPrefix.size(), end, tolerance.ulps);
    if (parsed.ec == std::errc{} && parsed.ptr == end) {
      testing::check_tolerance(tolerance);
      return tolerance;
    }
  }
  fail(Status::invalid_param, "tolerance: expected exact, ulp:N, atb or atb-old, found \"{}\"",
       name);
}

std::string to_string(const Tolerance& tolerance) {
  if (tolerance.kind == Tolerance::Kind::exact) return "exact";
  if (tolerance.kind == Tolerance::Kind::ulp) return text("{}{}", kUlpPrefix, tolerance.ulps);
  return tolerance.kind == Tolerance::Kind::atb ? "atb" : "atb-old";
}

Shape testing::position(const Comparison& comparison, const Mismatch& mismatch) {
  Shape index = comparison.shape;
  if (index.empty()) return index;
  Index rest = mismatch.row * index.back() + mismatch.col;
  for (std::size_t axis = index.size(); axis-- > 0;) {
    index[axis] = rest % comparison.shape[axis];
    rest /= comparison.shape[axis];
  }
  return index;
}

std::string summary(const Comparison& comparison) {
  if (comparison.differing == 0) {
    return text("all {} elements are equal, bit for bit", comparison.elements);
  }
  std::string line = text("{} of {} elements differ", comparison.differing, comparison.elements);
  if (comparison.tolerance.kind == Tolerance::Kind::exact) return line;
  line += text(", {} beyond {}", comparison.mismatches, to_string(comparison.tolerance));
  if (comparison.tolerance.kind == Tolerance::Kind::atb_old) {
    line += text(", which allows {}", comparison.elements / 1000);
    if (!comparison.worst.empty() && !comparison.worst.front().ulps)
      line += ", but no infinity or NaN";
  }
  return line;
}

std::string report(const Comparison& comparison) {
  std::string lines = text("{} (shape {})\n", summary(comparison), to_string(comparison.shape));
  if (comparison.differing == 0) return lines;
  if (!comparison.other_layout.empty()) {
    return lines + text("The values agree if {}.\n", comparison.other_layout);
  }
  if (comparison.tolerance.kind == Tolerance::Kind::atb) {
    lines += text("error balance: {:.3g} (ATB's mark is {:.3g}, not enforced)\n",
                  comparison.error_balance, 0x1p-10);
  }
  lines += histogram_lines(comparison);
  if (comparison.mismatches == 0) return lines;
  lines += mismatch_lines(comparison, "first", comparison.first);
  lines += mismatch_lines(comparison, "worst", comparison.worst);
  return lines + map_lines(comparison.map);
}

}  // namespace linsparse
