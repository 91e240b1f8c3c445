// The one exception that linsparse throws.
#pragma once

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
  invalid_file = 1006,            ///< A file that a tool cannot read or write.
};

/// `what()` names the argument, what was expected and what was found; for corruption, also the
/// block, stream and packet. The same input gives the same error on every kernel set and at every
/// thread count.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

}  // namespace linsparse
