#include "checkpoint/schema/findings.h"

#include <algorithm>
#include <iterator>

#include "support/names.h"
#include "support/printable.h"

namespace linsparse::files {

std::string_view name(Severity severity) {
  constexpr Names<Severity, 5> kSeverities{
      "severity", {"damaged", "unusable", "miscomputed", "unloadable", "note"}};
  return kSeverities.of(severity);
}

std::string report(const Diagnostic& diagnostic) {
  const Place place{diagnostic.file, diagnostic.tensor};
  return printable(Error(Status::invalid_file, diagnostic.message, place).what());
}

}  // namespace linsparse::files

namespace linsparse::files::checkpoint {
namespace {

const char* name_of(Code code) {
#define LINSPARSE_SPELLING(code) #code,
  constexpr const char* kNames[] = {LINSPARSE_DIAGNOSTIC_CODES(LINSPARSE_SPELLING)};
#undef LINSPARSE_SPELLING
  return kNames[static_cast<std::size_t>(code)];
}

}  // namespace

Diagnostic diagnostic(Severity severity, Code code, const Place& place, std::string message) {
  return {severity, name_of(code), {}, place.file, place.tensor, place.block, std::move(message)};
}

bool has_code(const Diagnostic& diagnostic, Code code) { return diagnostic.code == name_of(code); }

void throw_if_any(const std::vector<Diagnostic>& faults) {
  if (faults.empty()) return;
  constexpr std::size_t kLongEnough = 120;
  std::string cause = faults[0].message;
  std::size_t shown = 1;
  while (shown < faults.size() && cause.size() < kLongEnough) {
    cause += "; " + report(faults[shown++]);
  }
  if (shown < faults.size()) cause += text("; and {} more", faults.size() - shown);
  throw Error(Status::invalid_file, cause, {faults[0].file, faults[0].tensor});
}

void Findings::add(Diagnostic found) {
  if (is_damaged({found.file, found.tensor, found.block})) return;
  if (!messages_.emplace(found.file, found.tensor, found.message).second) return;
  if (found.severity == Severity::damaged && !found.tensor.empty()) {
    damaged_places_.emplace(found.file, found.tensor, found.block);
    damaged_places_.emplace(found.file, found.tensor, std::nullopt);
  }
  all_.push_back(std::move(found));
}

void Findings::damage(Code code, const Error& error) {
  const Error from_block_on(error.status(), error.cause(),
                            {"", "", error.block(), error.place().within_block});
  damage(error.block() ? Code::corrupt_block : code, error.place(), from_block_on.what());
}

std::vector<Diagnostic> Findings::faults(Severity mildest) const {
  std::vector<Diagnostic> found;
  std::copy_if(all_.begin(), all_.end(), std::back_inserter(found),
               [&](const Diagnostic& each) { return each.severity <= mildest; });
  return found;
}

std::vector<Diagnostic> Findings::notes() const {
  std::vector<Diagnostic> found;
  std::copy_if(all_.begin(), all_.end(), std::back_inserter(found),
               [](const Diagnostic& each) { return each.severity == Severity::note; });
  return found;
}

bool Findings::has(Code code) const {
  return std::any_of(all_.begin(), all_.end(),
                     [&](const Diagnostic& each) { return has_code(each, code); });
}

}  // namespace linsparse::files::checkpoint
