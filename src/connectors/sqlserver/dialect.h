// Transact-SQL, as of SQL Server 2016.
#pragma once

#include "odbc/dialect.h"

namespace rowtide::sqlserver {

const odbc::Dialect& dialect();

// Short for dialect().text_literal().
std::string literal(std::string_view text);

}  // namespace rowtide::sqlserver
