// An outcome for standard output, as text for people or as one JSON object. Neither holds a secret
// or a raw control character.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/outcome.h"

namespace rowtide::app {

// Without the failures' causes, which go to standard error.
std::string as_text(const Outcome& outcome);

std::string as_json(const Outcome& outcome);

// One line a table, as a sync's summary has them.
std::string table_lines(const std::vector<TableReport>& tables);

// Microseconds since 1970 in ISO 8601, with so many digits of a second.
std::string instant_text(std::int64_t micros, int fraction);

// Such as "45 s", "3 min 20 s" or "2 h 05 min".
std::string span_text(double seconds);

}  // namespace rowtide::app
