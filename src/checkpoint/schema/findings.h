// The faults and notes that each step adds about a checkpoint.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files::checkpoint {

/// Scripts rely on these names, so they never change. docs/verifying.md explains each.
// clang-format off
#define LINSPARSE_DIAGNOSTIC_CODES(X)                                                            \
  X(unreadable_file) X(missing_file) X(stray_file) X(stale_index) X(duplicate_tensor)            \
  X(missing_tensor) X(unexpected_tensor) X(wrong_shape) X(wrong_label) X(corrupt_block)          \
  X(not_finite) X(bad_scale) X(bad_offset) X(zero_weights) X(wrong_quant_bias) X(unfolded_bias)  \
  X(bad_config) X(copies_differ) X(bad_padding) X(copied_rank) X(unsupported_tp)                 \
  X(unsupported_model) X(runtime_config) X(runtime_file) X(runtime_tensor) X(no_tokenizer)       \
  X(outside_limits) X(tensor_differs) X(config_differs) X(file_differs) X(lost_tokenizer)        \
  X(lost_file) X(rounded_scales) X(config_changed) X(not_checked)
// clang-format on

#define LINSPARSE_ENUMERATOR(code) code,
enum class Code { LINSPARSE_DIAGNOSTIC_CODES(LINSPARSE_ENUMERATOR) };
#undef LINSPARSE_ENUMERATOR

Diagnostic diagnostic(Severity severity, Code code, const Place& place, std::string message);
bool has_code(const Diagnostic& diagnostic, Code code);

/// Throws the first few as one `Error`, and says how many follow.
void throw_if_any(const std::vector<Diagnostic>& faults);

class Findings {
 public:
  /// Ignores a repetition, and whatever is said of a tensor or a block that is already damaged.
  void add(Diagnostic found);
  void add(Severity severity, Code code, const Place& place, std::string message) {
    add(diagnostic(severity, code, place, std::move(message)));
  }
  void damage(Code code, const Place& place, std::string message) {
    add(Severity::damaged, code, place, std::move(message));
  }
  void note(Code code, const Place& place, std::string message) {
    add(Severity::note, code, place, std::move(message));
  }
  /// For what the file reader, the decoder or a cast threw. An error in a block is `corrupt_block`.
  void damage(Code code, const Error& error);

  /// Calls `read`. If that throws an error about a file, adds it as damage and returns false.
  template <class Read>
  bool attempt(Code code, const Read& read) {
    try {
      read();
      return true;
    } catch (const Error& error) {
      if (error.file().empty() || error.status() == Status::out_of_resources) throw;
      damage(code, error);
      return false;
    }
  }

  const std::vector<Diagnostic>& all() const { return all_; }
  /// Those that are at least as severe as `mildest`: by default, all but the notes.
  std::vector<Diagnostic> faults(Severity mildest = Severity::unloadable) const;
  std::vector<Diagnostic> notes() const;
  bool has(Code code) const;
  bool is_damaged(const Place& place) const {
    return damaged_places_.count({place.file, place.tensor, place.block}) != 0;
  }

  std::vector<std::string> skipped;  ///< What was not checked, and why.

 private:
  std::vector<Diagnostic> all_;
  std::set<std::tuple<std::string, std::string, std::string>> messages_;
  std::set<std::tuple<std::string, std::string, std::optional<Index>>> damaged_places_;
};

}  // namespace linsparse::files::checkpoint
