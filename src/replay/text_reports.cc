#include <algorithm>
#include <map>
#include <utility>

#include "linsparse/files/results.h"
#include "replay/reports.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

/// Names are padded to the longest, unless that one is out of all proportion.
std::size_t name_width(const Results& results) {
  std::size_t width = 0;
  for (const Result& call : results.calls) width = std::max(width, call.name.size());
  return std::min<std::size_t>(width, 100);
}

std::string counted(const Results& results, Index count) {
  return text("{} {}{}", count, results.subject, count == 1 ? "" : "s");
}

/// Whether the call's output is known, and is not what the chosen numerics give.
bool needs_explaining(const Result& call) {
  return call.verdict.outputs > 0 && (!call.comparison || call.comparison->differing > 0);
}

/// A line for each kind and reason, since a model repeats them in every layer.
std::string skipped_lines(const Results& results) {
  std::map<std::pair<std::string_view, std::string_view>, Index> counts;
  for (const Skipped& skipped : results.skipped) ++counts[{skipped.kind, skipped.reason}];
  std::string lines;
  for (const auto& [key, count] : counts)
    lines += text("skipped {} {}: {}\n", count, key.first, key.second);
  return lines;
}

std::string verdict_lines(const Results& results) {
  const Index left_out = results.without_evidence();
  if (left_out == 0 || results.verdict.outputs == 0) return linsparse::report(results.verdict);
  return text("This leaves out {} without a usable output.\n", counted(results, left_out)) +
         linsparse::report(results.verdict);
}

}  // namespace

std::string totals(const Results& results) {
  const Index errors = results.count(Outcome::error);
  return text("{}: {} passed, {} failed{}{}",
              counted(results, static_cast<Index>(results.calls.size())),
              results.count(Outcome::passed), results.count(Outcome::failed),
              errors == 0 ? "" : text(", {} could not be read or run", errors),
              results.skipped.empty() ? "" : text("; {} skipped", results.skipped.size()));
}

std::string report(const Results& results) {
  constexpr Index kMostInFull = 3;
  const std::size_t width = name_width(results);
  std::string lines;
  std::string details;
  Index failures = 0;
  for (const Result& call : results.calls) {
    lines += text("{:<6}  {:<{}}  {}", name(call.outcome), call.name, width,
                  call.comparison ? summary(*call.comparison) : call.problem);
    lines += needs_explaining(call) ? text("; explained by {}\n", summary(call.verdict)) : "\n";
    if (call.comparison && !call.comparison->passed && ++failures <= kMostInFull) {
      details += text("\n{}: {}", call.name, linsparse::report(*call.comparison));
    }
  }
  if (failures > kMostInFull) {
    details += text("\n--json has the details of {} more.\n", failures - kMostInFull);
  }
  lines += text("{}{}\n{}\n", skipped_lines(results), details, totals(results));
  const bool any_differ = std::any_of(results.calls.begin(), results.calls.end(), needs_explaining);
  return any_differ ? lines + "\n" + verdict_lines(results) : lines;
}

std::string verdict_report(const Results& results) {
  const std::size_t width = name_width(results);
  std::string lines;
  for (const Result& call : results.calls) {
    if (call.comparison && call.verdict.outputs == 0) continue;
    lines +=
        text("{:<{}}  {}\n", call.name, width,
             call.verdict.outputs == 0 ? call.problem : "explained by " + summary(call.verdict));
  }
  return lines + skipped_lines(results) + "\n" + verdict_lines(results);
}

}  // namespace linsparse::files
