// What is wrong with a checkpoint, and where.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "linsparse/shape.h"

namespace linsparse::files::checkpoint {

struct Fault {
  std::string file;    ///< Relative to the checkpoint's folder.
  std::string tensor;  ///< Empty for a fault of the whole file.
  std::string message;
  std::optional<Index> block = {};
};

/// One line, safe to print.
std::string to_string(const Fault& fault);
using linsparse::to_string;

/// A fault that stops a job.
class FaultError : public Error {
 public:
  FaultError(Status status, Fault fault)
      : Error(status, to_string(fault)), fault_(std::move(fault)) {}

  const Fault& fault() const { return fault_; }

 private:
  Fault fault_;
};

class Faults {
 public:
  void add(Fault fault);
  /// For broad checks, which would only repeat what a narrower one said about the same tensor.
  void add_if_first(Fault fault);

  const std::vector<Fault>& list() const { return list_; }
  /// Throws the first few faults, and says how many follow.
  void throw_if_any() const;

 private:
  std::vector<Fault> list_;
  std::set<std::pair<std::string, std::string>> places_;
};

}  // namespace linsparse::files::checkpoint
