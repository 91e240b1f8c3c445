#include "cli/command.h"

#include <cstdio>

#include "io/scan.h"
#include "io/system.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::cli {

Parameters operator+(Parameters first, const Parameters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

const std::string& Arguments::get(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) fail(Status::invalid_param, "{} is required", name);
  return found->second;
}

std::int64_t Arguments::integer(std::string_view name, std::int64_t least,
                                std::int64_t most) const {
  const std::optional<Index> value = files::parse_integer(get(name));
  if (!value || *value < least || *value > most) {
    fail(Status::invalid_param, "{}: expected a whole number from {} to {}, found \"{}\"", name,
         least, most, excerpt(get(name)));
  }
  return *value;
}

Parameters numerics_parameters() {
  return {
      option("--numerics", "MODEL", "documented (default) or ieee"),
      option("--scale-bits", "BITS", "32 (default), or 19 to clear each scale's low 13 bits"),
      option("--accumulator", "KIND", "float32 (default), round16 or truncate16"),
  };
}

Parameters speed_parameters() {
  return {
      option("--threads", "N", "The most threads to use (default: one for each core)"),
      option("--kernels", "NAME", "One of `linsparse kernels` (default: the first)"),
  };
}

Options read_options(const Arguments& arguments) {
  Options options;
  Numerics& numerics = options.numerics;
  numerics.model = parse_model(arguments.get_or("--numerics", name(numerics.model)));
  numerics.accumulator =
      parse_accumulator(arguments.get_or("--accumulator", name(numerics.accumulator)));
  const std::string scale_bits = arguments.get_or("--scale-bits", "32");
  if (scale_bits != "32" && scale_bits != "19") {
    fail(Status::invalid_param, "--scale-bits: expected 32 or 19, found \"{}\"", scale_bits);
  }
  numerics.scale_bits = std::stoi(scale_bits);
  options.strict = arguments.has("--strict");
  if (arguments.has("--threads")) {
    options.threads = static_cast<int>(arguments.integer("--threads", 0, kMaxThreads));
  }
  options.kernels = arguments.get_or("--kernels", "");
  selected_kernels(options);  // Throws for a bad name now, not after the files are read.
  return options;
}

void print(std::string_view characters) {
  if (std::fwrite(characters.data(), 1, characters.size(), stdout) != characters.size() ||
      std::fflush(stdout) != 0) {
    files::fail_system("standard output", "write");
  }
}

void print_error(std::string_view message) {
  std::string lines = "linsparse: ";
  do {
    lines += printable(files::take_until(message, "\n")) + "\n";
  } while (!message.empty());
  std::fputs(lines.c_str(), stderr);
}

}  // namespace linsparse::cli
