#include "checkpoint/findings.h"

#include "support/text.h"

namespace linsparse::files::checkpoint {

Fault to_fault(const Error& error) {
  const Error within(error.status(), error.cause(),
                     {"", "", error.block(), error.place().within_block});
  return {error.file(), error.tensor(), within.what(), error.block()};
}

void throw_if_any(const std::vector<Fault>& faults, std::string_view about_more) {
  if (faults.empty()) return;
  constexpr std::size_t kLongEnough = 120;
  std::string cause = faults[0].message;
  std::size_t shown = 1;
  while (shown < faults.size() && cause.size() < kLongEnough) {
    cause += "; " + report(faults[shown++]);
  }
  if (shown < faults.size()) cause += text("; and {} more{}", faults.size() - shown, about_more);
  throw Error(Status::invalid_file, cause, {faults[0].file, faults[0].tensor});
}

void Findings::add(Fault fault) {
  damaged_places_.emplace(fault.file, fault.tensor);
  damage_.push_back(fault);
  faults_.push_back(std::move(fault));
}

void Findings::add_if_first(Fault fault) {
  if (damaged_places_.count({fault.file, fault.tensor}) == 0) add(std::move(fault));
}

void Findings::add_curable(Fault fault) {
  curable_.push_back(fault);
  faults_.push_back(std::move(fault));
}

}  // namespace linsparse::files::checkpoint
