#include "connectors/oracle/log_access.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/calendar.h"
#include "core/text.h"

namespace rowtide::oracle {

Login read_login(Link& link) {
  const sql::TextRow row =
      link.query(
              "SELECT SYS_CONTEXT('USERENV', 'SESSION_USER'), SYS_CONTEXT('USERENV', 'CON_ID'),"
              " SYS_CONTEXT('USERENV', 'CON_NAME') FROM dual")
          .at(0);
  return {text_at(row, 0), number_at(row, 1) == 0 ? "" : text_at(row, 2)};
}

std::unique_ptr<Link> connect_for_mining(const LogAccess& access, const Login& login) {
  std::unique_ptr<Link> link = access.connect();
  if (login.in_pdb()) {
    link->execute("ALTER SESSION SET CONTAINER = CDB$ROOT");
  }
  link->execute(
      "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN' NLS_NUMERIC_CHARACTERS = '.,'"
      " NLS_DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS'"
      " NLS_TIMESTAMP_FORMAT = 'SYYYY-MM-DD HH24:MI:SS.FF9'"
      " NLS_TIMESTAMP_TZ_FORMAT = 'SYYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'");
  link->execute("ALTER SESSION SET TIME_ZONE = '+00:00'");
  return link;
}

std::int64_t wall_offset_micros(Source& source) {
  constexpr std::int64_t kMinute = 60 * kMicrosPerSecond;
  const SourceClock clock = source.clock();
  const auto ahead = static_cast<double>(micros_of(clock.wall) - micros_of(clock.instant));
  return std::llround(ahead / kMinute) * kMinute;
}

bool has_code(const Error& error, std::initializer_list<int> ora_numbers) {
  const std::string_view message = error.what();
  return std::ranges::any_of(ora_numbers, [&](int number) {
    return message.find(fmt::format("ORA-{:05}", number)) != std::string_view::npos;
  });
}

std::string text_at(const sql::TextRow& row, std::size_t index) {
  return row.at(index).value_or("");
}

std::int64_t number_at(const sql::TextRow& row, std::size_t index) {
  const std::string text = row.at(index).value_or("0");
  const char* end = text.data() + text.size();
  std::int64_t number = 0;
  if (const auto read = std::from_chars(text.data(), end, number);
      read.ec != std::errc() || read.ptr != end) {
    throw Error(ErrorKind::Failed, fmt::format("Oracle gave {} in place of an integer", text));
  }
  return number;
}

std::string quoted_text(std::string_view text) {
  return sql::between('\'', text);
}

std::string quoted_table(const TableName& name) {
  return sql::between('"', name.schema) + "." + sql::between('"', name.table);
}

// A list of pairs, unlike one of single values, may be longer than 1,000.
std::string names_one_of(std::string_view columns, const std::vector<Table>& tables) {
  std::vector<std::string> pairs;
  pairs.reserve(tables.size());
  for (const Table& table : tables) {
    pairs.push_back(
        fmt::format("({}, {})", quoted_text(table.name.schema), quoted_text(table.name.table)));
  }
  return pairs.empty() ? "1 = 0" : fmt::format("({}) IN ({})", columns, join(pairs, ", "));
}

}  // namespace rowtide::oracle
