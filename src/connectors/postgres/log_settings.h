// What logical decoding needs of the server and the role.
#pragma once

#include <vector>

#include "connectors/postgres/connection.h"

namespace rowtide::postgres {

struct LogNeeds {
  int new_slots = 0;  // Without which the pipeline cannot start.
  bool has_keyless_table = false;
  bool is_streaming = false;  // The pipeline has its WAL sender already.
};

std::vector<Problem> setting_problems(Connection& connection, const LogNeeds& needs);

}  // namespace rowtide::postgres
