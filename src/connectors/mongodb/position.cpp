#include "connectors/mongodb/position.h"

#include <fmt/core.h>

#include <charconv>

namespace rowtide::mongodb {
namespace {

// Consumes `lead` and a number.
template <typename Number>
bool take(std::string_view& text, std::string_view lead, Number& number, int base = 10) {
  if (!text.starts_with(lead)) {
    return false;
  }
  const auto [end, error] = std::from_chars(text.begin() + lead.size(), text.end(), number, base);
  text = {end, text.end()};
  return error == std::errc();
}

}  // namespace

std::optional<Position> Position::parse(std::string_view text) {
  std::uint32_t seconds = 0;
  std::uint32_t counter = 0;
  std::int64_t millis = 0;
  if (take(text, "", seconds) && take(text, ":", counter) &&
      (text.empty() || take(text, "@", millis)) && text.empty()) {
    return Position{ClusterTime{seconds} << 32 | counter, millis};
  }
  return std::nullopt;
}

Position Position::stored(std::string_view text) {
  if (const std::optional<Position> position = parse(text)) {
    return *position;
  }
  throw Error(ErrorKind::PositionLost, fmt::format("{} is no position in MongoDB's oplog", text));
}

std::string Position::text() const {
  const std::string place = fmt::format("{}:{}", time >> 32, static_cast<std::uint32_t>(time));
  return wall_millis == 0 ? place : fmt::format("{}@{}", place, wall_millis);
}

// Tokens sort in stream order: each begins with the byte 0x82 and the time, in hex.
ClusterTime time_of_token(const Element& token) {
  std::string_view start = token["_data"].text().substr(0, 18);
  ClusterTime time = 0;
  if (start.size() != 18 || !take(start, "82", time, 16)) {
    throw Error(ErrorKind::Failed, "MongoDB sent a resume token of an unknown form",
                "Upgrade Rowtide.");
  }
  return time;
}

}  // namespace rowtide::mongodb
