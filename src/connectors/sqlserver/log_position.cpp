#include "connectors/sqlserver/log_position.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/error.h"
#include "core/text.h"

namespace rowtide::sqlserver {
namespace {

constexpr std::size_t kLsnDigits = 20;
constexpr std::size_t kDecimalDigits = 25;

bool read_number(std::string_view text, std::int64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

bool is_lsn(std::string_view text) {
  return text.size() == kLsnDigits &&
         text.find_first_not_of("0123456789ABCDEF") == std::string_view::npos;
}

}  // namespace

Lsn lsn_of_bytes(std::string_view bytes) {
  std::string hex;
  append_hex(hex, bytes);
  return upper(hex);
}

// Ten digits for the file, ten for the block and five for the slot.
Lsn lsn_of_decimal(std::string digits) {
  digits.insert(0, kDecimalDigits - std::min(digits.size(), kDecimalDigits), '0');
  return fmt::format("{:08X}{:08X}{:04X}", std::stoull(digits.substr(0, 10)),
                     std::stoull(digits.substr(10, 10)), std::stoull(digits.substr(20)));
}

Lsn next_lsn(Lsn lsn) {
  for (auto digit = lsn.rbegin(); digit != lsn.rend(); ++digit) {
    if (*digit != 'F') {
      *digit = *digit == '9' ? 'A' : static_cast<char>(*digit + 1);
      break;
    }
    *digit = '0';
  }
  return lsn;
}

std::string Position::text() const {
  return fmt::format("{}/{}/{}/{}/{}", lsn, micros, version, cut, fork);
}

std::optional<Position> Position::parse(std::string_view text) {
  std::array<std::string_view, 4> parts;
  for (std::string_view& part : parts) {
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) {
      return std::nullopt;
    }
    part = text.substr(0, slash);
    text.remove_prefix(slash + 1);
  }
  Position position{.lsn = Lsn(parts[0]), .cut = Lsn(parts[3]), .fork = std::string(text)};
  const bool is_sound = is_lsn(position.lsn) && read_number(parts[1], position.micros) &&
                        read_number(parts[2], position.version) &&
                        (position.cut.empty() || is_lsn(position.cut));
  return is_sound ? std::optional(position) : std::nullopt;
}

Position Position::stored(std::string_view text) {
  if (const std::optional<Position> position = parse(text)) {
    return *position;
  }
  throw Error(ErrorKind::PositionLost, "the stored position is not one of SQL Server's");
}

bool Position::has_reached(const Position& mark) const {
  return std::max(lsn, cut) >= mark.lsn && version >= mark.version &&
         (micros >= mark.micros || (!mark.cut.empty() && lsn >= mark.cut));
}

}  // namespace rowtide::sqlserver
