// A place in both of SQL Server's change logs. A part that a pipeline does not use stays at its
// default, which everything has reached.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rowtide::sqlserver {

// Twenty upper-case hex digits, so that text order is log order.
using Lsn = std::string;

inline constexpr const char* kNoLsn = "00000000000000000000";

Lsn lsn_of_bytes(std::string_view bytes);
Lsn lsn_of_decimal(std::string digits);  // As the views of transactions give it.
Lsn next_lsn(Lsn lsn);

struct Position {
  Lsn lsn = kNoLsn;  // Change Data Capture: a commit that the capture job has copied.
  // The job runs behind, and no view gives the log's true end. So a position also says that it
  // holds every commit before this time, by the server's clock.
  std::int64_t micros = 0;
  std::int64_t version = -1;  // Change Tracking.
  Lsn cut;                    // Of a snapshot: exactly where it stands, maybe ahead of the job.
  std::string fork;           // Differs after a restore; empty if unknown.

  std::string text() const;
  static std::optional<Position> parse(std::string_view text);

  // Throws PositionLost if `text` is none.
  static Position stored(std::string_view text);

  bool has_reached(const Position& mark) const;
};

}  // namespace rowtide::sqlserver
