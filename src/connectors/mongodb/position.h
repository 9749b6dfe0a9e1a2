// A place in the oplog: everything up to and including one cluster time, as SECONDS:COUNTER.
// A resume token would do too, but it cannot be compared with a snapshot's time, and the server
// refuses it once the set of captured collections has changed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/mongodb/database.h"

namespace rowtide::mongodb {

struct Position {
  ClusterTime time = 0;
  // Cluster times count whole seconds. For a start within one, as @MILLIS: changes made up to this
  // moment are left out.
  std::int64_t wall_millis = 0;

  static std::optional<Position> parse(std::string_view text);

  // For text that Rowtide wrote. Throws PositionLost if it is something else.
  static Position stored(std::string_view text);

  std::string text() const;
};

// Of a change event's `_id`, or any other resume token.
ClusterTime time_of_token(const Element& token);

}  // namespace rowtide::mongodb
