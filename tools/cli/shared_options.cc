#include "cli/shared_options.h"

#include <fmt/format.h>

#include <charconv>

#include "linsparse/printable.h"

namespace linsparse::cli {

CLI::Validator whole_number(std::int64_t least, std::int64_t most) {
  const auto normalize = [=](std::string& word) {
    std::int64_t value = 0;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, value);
    if (error != std::errc() || stop != end || value < least || value > most) {
      return fmt::format("expected a whole number from {} to {}, found \"{}\"", least, most,
                         excerpt(word));
    }
    word = std::to_string(value);
    return std::string();
  };
  return {normalize, ""};
}

CLI::Validator not_empty() {
  return {[](const std::string& word) { return word.empty() ? "is empty" : ""; }, ""};
}

void add_numerics_options(CLI::App& command, Numerics& numerics) {
  command.add_option("--numerics", CLI::callback_t(), "documented (default) or ieee")
      ->type_name("MODEL")
      ->each([&](const std::string& word) { numerics.model = parse_model(word); });
  command
      .add_option("--scale-bits", numerics.scale_bits,
                  "32 (default), or 19 to clear each scale's low 13 bits")
      ->type_name("BITS")
      ->check([](const std::string& word) {
        return word == "32" || word == "19" ? "" : "expected 32 or 19, found \"" + word + "\"";
      });
  command
      .add_option("--accumulator", CLI::callback_t(),
                  "float32 (default), round16, truncate16 or half_up16")
      ->type_name("KIND")
      ->each([&](const std::string& word) { numerics.accumulator = parse_accumulator(word); });
  command
      .add_option("--overflow", CLI::callback_t(), "saturate or infinity (default: the model's)")
      ->type_name("KIND")
      ->each([&](const std::string& word) { numerics.overflow = parse_overflow(word); });
}

void add_speed_options(CLI::App& command, Options& options) {
  command
      .add_option("--threads", options.threads,
                  "The most threads to use (default: one for each core)")
      ->type_name("N")
      ->transform(whole_number(0, kMaxThreads));
  command
      .add_option("--kernels", options.kernels, "One of `linsparse kernels` (default: the first)")
      ->type_name("NAME");
  // Refuses a bad name, from the environment too, before any file is read.
  command.parse_complete_callback([&] { selected_kernels(options); });
}

}  // namespace linsparse::cli
