// What Rowtide's statements need and SQLite lacks:
//
//   rowtide_moment(value[, column])  moment_key() of ISO 8601 text. Other values give NULL, or with
//                                    a column's name fail with kNoMomentCode.
//   rowtide_hash(value, kind)        value_hash() of the value read as that Kind.
//   COLLATE rowtide_decimal          Orders text as the numbers it spells.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/cell.h"
#include "core/error.h"

namespace rowtide::sqlite {

class Database;

// A result code that SQLite itself never gives. The message is the column's name.
inline constexpr int kNoMomentCode = SQLITE_FORMAT;
Error no_moment_error(const std::string& column);

void add_functions(const Database& database);

// Bytes that sort as the moments do, and the Timestamp of such bytes.
std::string moment_key(const Cell& moment);
Cell moment_of_key(std::string_view key);

std::int64_t value_hash(const Cell& cell);

}  // namespace rowtide::sqlite
