// What keeps tables from being mined, each with the statement that mends it.
#pragma once

#include <vector>

#include "connectors/oracle/log_access.h"

namespace rowtide::oracle {

std::vector<Problem> mining_problems(const LogAccess& access, const std::vector<Table>& tables);

}  // namespace rowtide::oracle
