// Cutting a table into key ranges from a small sample of its pages.
#pragma once

#include <cstdint>
#include <vector>

#include "connectors/postgres/connection.h"
#include "core/cell.h"
#include "core/table.h"

namespace rowtide::postgres {

// As Source::split.
std::vector<Value> split_table(Connection& connection, const Table& table,
                               std::int64_t rows_per_range);

}  // namespace rowtide::postgres
