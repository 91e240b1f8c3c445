#include "cann/launch.h"

#include <cstdlib>

#include "cann/device/failure.h"
#include "cann/device/queue.h"

namespace linsparse::cann {

Options options_from_environment() {
  Options options;
  const char* const numerics = std::getenv("LINSPARSE_NUMERICS");
  if (numerics == nullptr || *numerics == '\0') return options;
  try {
    options.numerics = parse_numerics(numerics);
  } catch (const Error& error) {
    mistake(text("LINSPARSE_NUMERICS: {}", error.what()));
  }
  return options;
}

void check_operands(aclrtStream stream, const std::vector<Operand>& operands) {
  LockedCard card;
  locate_on_device(card->memory, operands, card->current_stream(stream).device);
}

void launch(aclrtStream handle, std::string call, const std::vector<Operand>& operands,
            Kernel kernel) {
  auto run = [kernel = std::move(kernel), options = options_from_environment()](
                 const Pointers& pointers) { kernel(pointers, options); };
  LockedCard card;
  Stream& stream = card->current_stream(handle);
  enqueue(stream, {std::move(call), locate_on_device(card->memory, operands, stream.device),
                   std::move(run)});
}

}  // namespace linsparse::cann
