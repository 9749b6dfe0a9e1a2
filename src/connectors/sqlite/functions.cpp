#include "connectors/sqlite/functions.h"

#include <endian.h>
#include <fmt/core.h>

#include <cstring>

#include "connectors/sqlite/cells.h"
#include "connectors/sqlite/database.h"
#include "core/calendar.h"
#include "core/convert.h"
#include "core/row_hash.h"

namespace rowtide::sqlite {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

void moment_function(sqlite3_context* context, int count, sqlite3_value** arguments) {
  const Cell stored = stored_cell(arguments[0]);
  const std::optional<Cell> moment =
      stored.kind == Kind::Text ? parse_moment(stored.bytes()) : std::nullopt;
  const bool strict = count > 1;
  // A source is searched by its text first, which sorts only for years of four digits.
  const auto is_ordinary = [&] {
    return stored.size > 4 && stored.data[4] == '-' && stored.bytes().back() != 'C';
  };
  if (moment && (!strict || is_ordinary())) {
    const std::string key = moment_key(*moment);
    sqlite3_result_blob(context, key.data(), static_cast<int>(key.size()), SQLITE_TRANSIENT);
  } else if (strict && !stored.is_null()) {
    const Cell column = stored_cell(arguments[1]);
    sqlite3_result_error(context, column.data, static_cast<int>(column.size));
    sqlite3_result_error_code(context, kNoMomentCode);
  }
}

void hash_function(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  thread_local Arena arena;
  arena.clear();
  Cell cell = stored_cell(arguments[0]);
  const auto kind = static_cast<Kind>(sqlite3_value_int(arguments[1]));
  Column column{{}, Type::of(kind)};
  column.type.native = "TEXT";
  Decoder(column).decode(cell, arena);
  sqlite3_result_int64(context, value_hash(cell));
}

int decimal_collation(void* /*unused*/, int a_size, const void* a, int b_size, const void* b) {
  const auto decimal = [](const void* data, int size) {
    return Cell::of_bytes(Kind::Decimal,
                          {static_cast<const char*>(data), static_cast<std::size_t>(size)});
  };
  return order(decimal(a, a_size), decimal(b, b_size));
}

}  // namespace

Error no_moment_error(const std::string& column) {
  return {ErrorKind::Configuration,
          fmt::format("the cursor column {} holds a value that is no ISO 8601 time", column),
          "Store its values as in 2021-12-24T13:20:54, choose another cursor, or use --mode full."};
}

void add_functions(const Database& database) {
  constexpr int kFlags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
  sqlite3* handle = database.handle();
  const auto add = [&](const char* name, int count, auto function) {
    return sqlite3_create_function(handle, name, count, kFlags, nullptr, function, nullptr,
                                   nullptr) == SQLITE_OK;
  };
  if (!add("rowtide_moment", 1, moment_function) || !add("rowtide_moment", 2, moment_function) ||
      !add("rowtide_hash", 2, hash_function) ||
      sqlite3_create_collation(handle, "rowtide_decimal", SQLITE_UTF8, nullptr,
                               decimal_collation) != SQLITE_OK) {
    database.fail();
  }
}

std::string moment_key(const Cell& moment) {
  const bool days = moment.kind == Kind::Date && !moment.is_infinite();
  const std::int64_t whole = moment.integer * (days ? kSecondsPerDay : 1);
  const std::uint64_t seconds = htobe64(static_cast<std::uint64_t>(whole) ^ kSignBit);
  const std::uint32_t nanos = htobe32(moment.nanos());
  std::string key(sizeof(seconds) + sizeof(nanos), '\0');
  std::memcpy(key.data(), &seconds, sizeof(seconds));
  std::memcpy(key.data() + sizeof(seconds), &nanos, sizeof(nanos));
  return key;
}

Cell moment_of_key(std::string_view key) {
  std::uint64_t seconds = 0;
  std::uint32_t nanos = 0;
  std::memcpy(&seconds, key.data(), sizeof(seconds));
  std::memcpy(&nanos, key.data() + sizeof(seconds), sizeof(nanos));
  return Cell::of_integer(Kind::Timestamp, static_cast<std::int64_t>(be64toh(seconds) ^ kSignBit),
                          be32toh(nanos));
}

std::int64_t value_hash(const Cell& cell) {
  return static_cast<std::int64_t>(hash_cells(Row(&cell, 1)).low);
}

}  // namespace rowtide::sqlite
