#include "checkpoint/verify/verify.h"

#include "checkpoint/verify/compare.h"
#include "checkpoint/verify/runtimes.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

Examination begin(const Folder& folder) {
  if (folder.foreign) {
    const auto& [label, place] = *folder.foreign;
    fail_at({folder.path / place.file, place.tensor}, Status::invalid_file,
            "\"{}\" is not one of the types that LinearSparse uses, so it cannot be verified",
            excerpt(label));
  }
  return check_headers(folder);
}

/// Under the other's path, so that nobody takes the sound copy for the damaged one.
void add_faults_of_other(const Examination& other, Verification& result) {
  for (Diagnostic each : in_checkpoint(other.folder.path, other.findings.all())) {
    if (each.severity == Severity::note && !has_code(each, Code::lost_file)) continue;
    each.file = other.folder.path / each.file;
    // What only keeps its own runtime from loading it leaves it a sound reference.
    if (each.severity == Severity::unloadable) each.severity = Severity::note;
    (each.severity == Severity::note ? result.notes : result.faults).push_back(std::move(each));
  }
}

}  // namespace

std::vector<Diagnostic> in_checkpoint(const Path& folder, std::vector<Diagnostic> diagnostics) {
  for (Diagnostic& each : diagnostics) each.checkpoint = folder;
  return diagnostics;
}

Summary summarise(const Examination& examination) {
  const Folder& folder = examination.folder;
  return {folder.type_name(), folder.layout, folder.tp,
          in_checkpoint(folder.path, examination.findings.faults()),
          in_checkpoint(folder.path, examination.findings.notes())};
}

Verification verify(const Folder& folder, const Folder* other, const Options& options,
                    const Progress& progress) {
  check_options(options);
  Examination ours = begin(folder);
  std::optional<Examination> theirs;
  std::optional<Comparer> comparer;
  if (other != nullptr) comparer.emplace(ours, theirs.emplace(begin(*other)), options);

  Meter meter{progress, comparer ? comparer->bytes() : 0};
  for (const Rank& rank : folder.ranks) {
    for (const auto& [name, tensor] : rank.tensors) meter.total += scanned_bytes(tensor);
  }
  Verification result;
  for (const Rank& rank : folder.ranks) {
    result.tensors += static_cast<Index>(rank.tensors.size());
    for (const auto& [name, tensor] : rank.tensors) {
      result.blocks += scan(tensor, ours.findings, options, meter);
    }
  }
  check_samples(ours, options);
  check_replicas(ours, options);
  if (other != nullptr) {
    check_samples(*theirs, options);
    check_replicas(*theirs, options);
    result.against = other->path;
    result.compared = comparer->compare(meter);
  }
  meter.advance(meter.total - meter.done);
  note_outside_limits(folder, ours.findings);

  static_cast<Summary&>(result) = summarise(ours);
  result.skipped = ours.findings.skipped;
  if (other != nullptr) add_faults_of_other(*theirs, result);
  return result;
}

}  // namespace linsparse::files::checkpoint
