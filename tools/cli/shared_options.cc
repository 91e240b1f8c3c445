#include "cli/shared_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "format/numerics_text.h"
#include "support/printable.h"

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
  // CLI11 handles options in the order in which they are added, so a switch's own option wins.
  command
      .add_option("--numerics", CLI::callback_t(),
                  "How sums are rounded to float16: documented (default) or ieee. Switches may "
                  "follow, as in ieee,scale_bits=19")
      ->type_name("TEXT")
      ->each([&](const std::string& word) { numerics = parse_numerics(word); });
  for (const format::NumericsSwitch& setting : format::numerics_switches()) {
    std::string flag = fmt::format("--{}", setting.key);
    std::replace(flag.begin(), flag.end(), '_', '-');
    command
        .add_option(flag, CLI::callback_t(), fmt::format("{}: {}", setting.meaning, setting.values))
        ->type_name("VALUE")
        ->each([&](const std::string& word) { setting.set(numerics, word); });
  }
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
