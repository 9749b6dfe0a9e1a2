#include "connectors/oracle/grants.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/oracle/catalog.h"
#include "connectors/oracle/dialect.h"
#include "connectors/oracle/server_error.h"
#include "core/text.h"

namespace rowtide::oracle {
namespace {

// Each as the words of its GRANT, such as CREATE TABLE or INSERT ON "HR"."STAFF".
using Rights = std::set<std::string>;

Rights rights_of(odbc::Connection& connection, const sql::Strings& other_schemas) {
  Rights rights;
  for (const sql::TextRow& row :
       connection.query("SELECT privilege FROM session_privs UNION ALL "
                        "SELECT 'UNLIMITED TABLESPACE' FROM user_ts_quotas WHERE max_bytes <> 0")) {
    rights.insert(row[0].value_or(""));
  }
  if (other_schemas.empty()) {
    return rights;
  }
  for (const sql::TextRow& row : connection.query(fmt::format(
           "SELECT privilege, table_schema, table_name FROM all_tab_privs WHERE table_schema IN "
           "({}) AND (grantee IN (USER, 'PUBLIC') OR grantee IN (SELECT role FROM session_roles))",
           join(other_schemas, ", ")))) {
    rights.insert(row[0].value_or("") + " ON " +
                  dialect().table_name({row[1].value_or(""), row[2].value_or("")}));
  }
  return rights;
}

// On a table of another schema.
std::string missing_on(const TableName& name, bool exists, const Rights& rights) {
  const std::string on = " ON " + dialect().table_name(name);
  sql::Strings missing;
  if (!exists) {
    std::ranges::copy_if(sql::Strings{"CREATE ANY TABLE", "CREATE ANY INDEX"},
                         std::back_inserter(missing),
                         [&](const std::string& right) { return !rights.contains(right); });
  }
  for (const std::string verb : {"SELECT", "INSERT", "UPDATE", "DELETE"}) {
    if (!rights.contains(verb + " ANY TABLE") && !rights.contains(verb + on)) {
      missing.push_back(exists ? verb : verb + " ANY TABLE");
    }
  }
  return join(missing, ", ") + (exists && !missing.empty() ? on : "");
}

// Halves a list that fails, so that readable tables share a round trip.
void find_unreadable(odbc::Connection& connection, std::span<const TableName> names,
                     std::vector<Problem>& problems) {
  sql::Strings selects;
  for (const TableName& name : names) {
    selects.push_back(fmt::format("SELECT 1 FROM {} WHERE 1 = 0", dialect().table_name(name)));
  }
  if (names.empty() || if_granted(connection, join(selects, " UNION ALL "))) {
    return;
  }
  if (names.size() == 1) {
    problems.push_back({names[0].text(), "this user may not read it",
                        grant(connection, "SELECT ON " + dialect().table_name(names[0]))});
    return;
  }
  find_unreadable(connection, names.first(names.size() / 2), problems);
  find_unreadable(connection, names.subspan(names.size() / 2), problems);
}

}  // namespace

std::string grant(odbc::Connection& connection, const std::string& what) {
  return fmt::format("GRANT {} TO {};", what, dialect().quote(identify(connection).user));
}

std::vector<Problem> check_readable(odbc::Connection& connection,
                                    const std::vector<const Table*>& tables) {
  std::vector<TableName> names;
  for (const Table* table : tables) {
    if (table->query.empty()) {
      names.push_back(table->name);
    }
  }
  std::vector<Problem> problems;
  find_unreadable(connection, names, problems);
  return problems;
}

std::vector<Problem> check_writable(odbc::Connection& connection,
                                    const std::vector<const Table*>& tables) {
  const std::string user = identify(connection).user;
  std::vector<TableName> others;
  std::set<std::string> schemas;
  for (const Table* table : tables) {
    if (!table->name.schema.empty() && table->name.schema != user) {
      others.push_back(table->name);
      schemas.insert(literal(table->name.schema));
    }
  }
  const Rights rights = rights_of(connection, {schemas.begin(), schemas.end()});
  std::vector<Problem> problems;
  if (!rights.contains("CREATE TABLE") && !rights.contains("CREATE ANY TABLE")) {
    problems.push_back({"", "this user may not create tables, which the state and merges need",
                        grant(connection, "CREATE TABLE")});
  }
  if (!rights.contains("UNLIMITED TABLESPACE")) {
    problems.push_back({"", "this user has no quota on any tablespace",
                        fmt::format("ALTER USER {} QUOTA UNLIMITED ON {};", dialect().quote(user),
                                    dialect().quote(connection.value(
                                        "SELECT default_tablespace FROM user_users")))});
  }
  const std::vector<std::optional<Relation>> existing = read_relations(connection, others);
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (const std::string missing = missing_on(others[i], existing[i].has_value(), rights);
        !missing.empty()) {
      problems.push_back({others[i].text(),
                          existing[i] ? "this user may not change it"
                                      : "it is in another user's schema, where this user can "
                                        "neither see nor create it (`into` can name another)",
                          grant(connection, missing)});
    }
  }
  return problems;
}

}  // namespace rowtide::oracle
