#include "linsparse/error.h"

#include <utility>

#include "support/printable.h"
#include "support/text.h"

namespace linsparse {
namespace {

std::string message(const Place& place, const std::string& cause) {
  std::string line;
  if (!place.file.empty()) line += printable(place.file) + ": ";
  if (!place.tensor.empty()) line += excerpt(place.tensor) + ": ";
  if (place.block) {
    line += text("block {}{}{}: ", *place.block, place.within_block.empty() ? "" : ", ",
                 place.within_block);
  }
  return line + cause;
}

}  // namespace

Error::Error(Status status, std::string cause, Place place)
    : std::runtime_error(message(place, cause)),
      status_(status),
      details_(std::make_shared<Details>(Details{std::move(cause), std::move(place)})) {}

Error Error::in(std::string file, std::string tensor) const {
  Place known = place();
  known.file = std::move(file);
  if (!tensor.empty()) known.tensor = std::move(tensor);
  return {status_, cause(), std::move(known)};
}

}  // namespace linsparse
