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

std::string weight_totals(const Results& results) {
  Index right = 0;
  Index of_other_rank = 0;
  Index all = 0;
  for (const Result& call : results.calls) {
    if (!call.weights) continue;
    ++all;
    right += call.weights->passed();
    of_other_rank += call.weights->rank && call.weights->rank != call.weights->expected_rank;
  }
  if (all == 0) return "";
  return text("weights: {} are their own rank's, {} another rank's, {} not the checkpoint's\n",
              right, of_other_rank, all - right - of_other_rank);
}

std::string verdict_lines(const Results& results) {
  const Index left_out = without_evidence(results);
  if (left_out == 0 || results.verdict.outputs == 0) return linsparse::report(results.verdict);
  return text("This leaves out {} without a usable output.\n", counted(results, left_out)) +
         linsparse::report(results.verdict);
}

}  // namespace

std::string summary(const WeightSource& source) {
  if (!source.rank) return "the weight is in no layer of the checkpoint";
  std::string line = text("the weight is rank {}'s {}", *source.rank, source.layer);
  if (source.rank != source.expected_rank) {
    line += text(", but the operation ran on rank {}", source.expected_rank);
  }
  for (const std::string& tensor : source.differing) line += text(", and its {} differs", tensor);
  return line;
}

Index without_evidence(const Results& results) {
  return std::count_if(results.calls.begin(), results.calls.end(), [](const Result& call) {
    return !call.comparison && call.verdict.outputs == 0;
  });
}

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
    lines +=
        text("{:<6}  {:<{}}  {}", name(call.outcome), call.name, width,
             call.problem.empty() && call.comparison ? summary(*call.comparison) : call.problem);
    if (call.weights) lines += "; " + summary(*call.weights);
    lines += needs_explaining(call) ? text("; explained by {}\n", summary(call.verdict)) : "\n";
    // In another layout nearly every element differs, and a list of them says nothing.
    if (!call.verdict.other_layout.empty()) continue;
    if (call.comparison && !call.comparison->passed && ++failures <= kMostInFull) {
      details += text("\n{}: {}", call.name, linsparse::report(*call.comparison));
    }
  }
  if (failures > kMostInFull) {
    details += text("\nThe JSON report has the details of {} more.\n", failures - kMostInFull);
  }
  lines += text("{}{}\n{}{}\n", skipped_lines(results), details, weight_totals(results),
                totals(results));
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
