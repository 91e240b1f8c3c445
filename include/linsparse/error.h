// The one exception that linsparse throws.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace linsparse {

/// Why a call failed. Values below 1000 are ATB's own statuses.
enum class Status : int {
  ok = 0,
  invalid_param = 1,              ///< A parameter or an option.
  invalid_in_tensor_num = 5,      ///< The number of tensors.
  invalid_tensor_dim = 8,         ///< A shape, a limit, or a refusal under `strict`.
  invalid_tensor_size = 9,        ///< An empty tensor, or one with fewer bytes than its shape.
  invalid_tensor_ini_match = 13,  ///< A tensor's type or format.
  corrupt_index = 1001,           ///< An entry of compressIdx.
  corrupt_weight = 1002,          ///< A coded stream of the weight.
  invalid_scale = 1003,           ///< A deqScale word that the numerics model refuses.
  unavailable_kernels = 1004,     ///< A kernel set that is unknown, or that this CPU cannot run.
  out_of_resources = 1005,        ///< The system refused a thread, memory or disk space.
  invalid_file = 1006,            ///< A file that cannot be read or written.
};

/// Where a fault lies. What is unknown, or does not apply, is empty.
struct Place {
  std::string file = {};
  std::string tensor = {};  ///< Its name in the file, or the argument's.
  std::optional<std::ptrdiff_t> block = {};
  std::string within_block = {};  ///< Such as "stream 2, packet 17".
};

/// `what()` is the place, safe to print, and then the cause: what was expected and what was found.
/// The same input gives the same error on every kernel set and at every thread count.
class Error : public std::runtime_error {
 public:
  Error(Status status, std::string cause, Place place = {});

  Status status() const noexcept { return status_; }
  const std::string& cause() const noexcept { return details_->cause; }
  const Place& place() const noexcept { return details_->place; }
  const std::string& file() const noexcept { return place().file; }
  const std::string& tensor() const noexcept { return place().tensor; }
  std::optional<std::ptrdiff_t> block() const noexcept { return place().block; }

  /// The same error, for a caller that knows which file and, if it is not empty, which tensor.
  Error in(std::string file, std::string tensor = {}) const;

 private:
  struct Details {
    std::string cause;
    Place place;
  };

  Status status_;
  std::shared_ptr<const Details> details_;  // Shared, so that copying an exception cannot throw.
};

}  // namespace linsparse
