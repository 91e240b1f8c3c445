#include "support/printable.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "support/text.h"

namespace linsparse {
namespace {

struct Character {
  unsigned code = 0;
  std::size_t length = 0;  // 0 for invalid UTF-8.
};

Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead >= 0xF8 || bytes.size() < length) return {};
  unsigned code = lead & (0x7FU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return {};
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<unsigned, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeastCode[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return {};
  return {code, length};
}

bool steers_display(unsigned code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  return control || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view untrusted) {
  std::string shown;
  while (!untrusted.empty()) {
    const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
    const std::size_t plain =
        std::find_if_not(untrusted.begin(), untrusted.end(), is_plain) - untrusted.begin();
    shown += untrusted.substr(0, plain);
    untrusted.remove_prefix(plain);
    if (untrusted.empty()) break;
    const auto [code, length] = first_character(untrusted);
    if (length == 0) {
      shown += text("\\x{:02x}", static_cast<unsigned char>(untrusted[0]));
    } else if (steers_display(code)) {
      // JSON leaves only these unescaped, so `json_text` relies on the spelling being JSON's.
      shown += code < 0x20 ? text("\\x{:02x}", code) : text("\\u{:04x}", code);
    } else {
      shown += untrusted.substr(0, length);
    }
    untrusted.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

std::string excerpt(std::string_view untrusted) {
  constexpr std::size_t kLongest = 240;
  return printable(untrusted.substr(0, kLongest)) + (untrusted.size() > kLongest ? "..." : "");
}

}  // namespace linsparse
