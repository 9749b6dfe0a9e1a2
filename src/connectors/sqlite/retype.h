// Changing a column's type, for which SQLite has no statement.
#pragma once

#include "connectors/sqlite/database.h"
#include "core/table.h"

namespace rowtide::sqlite {

// Inside a transaction: makes the table again from its own definition with that one type replaced,
// and converts the column's values. Everything else in, on or about the table stays.
void retype_column(const Database& database, const std::string& table, const Column& column);

}  // namespace rowtide::sqlite
