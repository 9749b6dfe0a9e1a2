#include "core/printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/convert.h"
#include "core/secrets.h"

namespace rowtide {
namespace {

std::uint32_t code_point(std::string_view character) {
  const auto first = static_cast<unsigned char>(character.front());
  std::uint32_t point = first & (0x7FU >> std::countl_one(first));
  for (const char byte : character.substr(1)) {
    point = (point << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return point;
}

// Also those that break a line or reverse its direction, and the byte-order mark.
bool is_control(std::uint32_t point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069) || point == 0xFEFF;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe = scrub(text);
  std::ranges::replace_if(safe, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return escape_controls(safe);
}

std::string escape_controls(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    std::string_view character = text.substr(0, std::max(1, std::countl_one(first)));
    if (first >= 0x80 && !is_utf8(character)) {
      character = text.substr(0, 1);
      out += fmt::format("\\x{:02x}", first);
    } else if (const std::uint32_t point = code_point(character); is_control(point)) {
      out += point <= 0xFF ? fmt::format("\\x{:02x}", point) : fmt::format("\\u{:04x}", point);
    } else {
      out += character;
    }
    text.remove_prefix(character.size());
  }
  return out;
}

}  // namespace rowtide
