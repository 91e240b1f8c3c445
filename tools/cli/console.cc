#include "cli/console.h"

#include <cerrno>
#include <cstdio>
#include <sstream>
#include <system_error>

#include "support/printable.h"

namespace linsparse::cli {

void print(std::string_view characters) {
  if (std::fwrite(characters.data(), 1, characters.size(), stdout) != characters.size() ||
      std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "standard output: cannot write");
  }
}

void print_error(const std::string& message) {
  std::istringstream lines("linsparse: " + message);
  for (std::string line; std::getline(lines, line);) {
    std::fputs((printable(line) + "\n").c_str(), stderr);
  }
}

}  // namespace linsparse::cli
