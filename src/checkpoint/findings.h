// What is wrong with a checkpoint, and where.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files::checkpoint {

/// For an error that has its file and tensor.
Fault to_fault(const Error& error);

/// Throws the first few faults, and says how many follow.
void throw_if_any(const std::vector<Fault>& faults, std::string_view about_more = {});

class Findings {
 public:
  void add(Fault fault);
  /// For broad checks, which would only repeat what a narrower one said about the same tensor.
  void add_if_first(Fault fault);
  /// For what keeps a runtime from loading the files as they are, and leaves the model intact.
  void add_curable(Fault fault);
  /// Calls `check`, and makes a fault of what it throws.
  template <class Check>
  void attempt(const Check& check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.file().empty()) throw;  // Such as a wrong option.
      add_if_first(to_fault(error));
    }
  }

  const std::vector<Fault>& faults() const { return faults_; }
  /// The faults, in two parts.
  const std::vector<Fault>& damage() const { return damage_; }
  const std::vector<Fault>& curable() const { return curable_; }

  void throw_if_damaged() const {
    throw_if_any(damage_, ", which `linsparse checkpoint verify` lists");
  }

  std::vector<std::string> skipped;
  std::vector<std::string> notes;

 private:
  std::vector<Fault> faults_;
  std::vector<Fault> damage_;
  std::vector<Fault> curable_;
  std::set<std::pair<std::string, std::string>> damaged_places_;
};

}  // namespace linsparse::files::checkpoint
