#include "checkpoint/faults.h"

#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

std::string to_string(const Fault& fault) {
  const std::string tensor = fault.tensor.empty() ? "" : excerpt(fault.tensor) + ": ";
  return printable(text("{}: {}{}", fault.file, tensor, fault.message));
}

void Faults::add(Fault fault) {
  places_.emplace(fault.file, fault.tensor);
  list_.push_back(std::move(fault));
}

void Faults::add_if_first(Fault fault) {
  if (places_.count({fault.file, fault.tensor}) == 0) add(std::move(fault));
}

void Faults::throw_if_any() const {
  if (list_.empty()) return;
  constexpr std::size_t kShown = 3;
  std::string message;
  for (std::size_t i = 0; i < list_.size() && i < kShown; ++i) {
    message += (i == 0 ? "" : "; ") + to_string(list_[i]);
  }
  if (list_.size() > kShown) message += text("; and {} more", list_.size() - kShown);
  throw Error(Status::invalid_file, message);
}

}  // namespace linsparse::files::checkpoint
