#include "connectors/postgres/provisions.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/definition.h"
#include "connectors/postgres/literals.h"
#include "core/log.h"

namespace rowtide::postgres {
namespace {

bool has_type(Connection& connection, const std::string& type) {
  return connection.run("SELECT to_regtype($1) IS NOT NULL", {type}).boolean(0, 0);
}

// CREATE SCHEMA IF NOT EXISTS asks for the privilege even if it does.
void make_schema(Connection& connection, const std::string& quoted) {
  if (connection.run("SELECT to_regnamespace($1) IS NULL", {quoted}).boolean(0, 0)) {
    connection.run("CREATE SCHEMA " + quoted);
  }
}

void try_statement(Connection& connection, const std::string& statement, const Recipe& recipe) {
  try {
    connection.run(statement);
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::Transient) {
      throw;
    }
    log::warn("the type {} is not quite the source's: {}", recipe.type, error.what());
  }
}

void make_type(Connection& connection, const Recipe& recipe, const Column& column) {
  std::string cause = "Rowtide cannot create a type of its kind";
  try {
    if (!recipe.schema.empty()) {
      make_schema(connection, recipe.schema);
    }
    if (!recipe.create.empty()) {
      connection.run(recipe.create);
    }
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::Transient) {
      throw;
    }
    cause = error.what();
  }
  if (!has_type(connection, recipe.type)) {
    throw Error(ErrorKind::Configuration,
                fmt::format("the target lacks the type {} of column {}: {}", recipe.type,
                            column.name, cause),
                fmt::format("{} on the target, or give the column the type text under `types`.",
                            recipe.create.empty() ? "Create it" : "Run " + recipe.create));
  }
  for (const std::string& refinement : recipe.refinements) {
    try_statement(connection, refinement, recipe);
  }
}

// From the last to the first, so that each has a successor to go before.
void add_labels(Connection& connection, const Recipe& recipe) {
  const Result result = connection.run(
      "SELECT ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid) FROM pg_type t"
      " WHERE oid = to_regtype($1) AND typtype = 'e'",
      {recipe.type});
  if (result.rows() == 0) {
    return;
  }
  const std::vector<std::string> present = result.list(0, 0);
  const std::set<std::string> known(present.begin(), present.end());
  std::string place;
  for (auto label = recipe.labels.rbegin(); label != recipe.labels.rend(); ++label) {
    if (!known.contains(*label)) {
      try_statement(connection,
                    fmt::format("ALTER TYPE {} ADD VALUE IF NOT EXISTS {}{}", recipe.type,
                                quote_text(*label), place),
                    recipe);
    }
    place = " BEFORE " + quote_text(*label);
  }
}

constexpr const char* kProvisionLock = "hashtextextended('rowtide provisions', 0)";

}  // namespace

std::string lock_definition(const std::string& name) {
  return fmt::format("SELECT pg_advisory_xact_lock(hashtextextended({}, 0))",
                     quote_text("rowtide defines " + name));
}

void Provisions::once(const Lender& lend, const std::string& key,
                      const std::function<void(Connection&)>& work) {
  const std::lock_guard lock(mutex_);
  if (provided_.contains(key)) {
    return;
  }
  lend([&](Connection& connection) {
    const std::string unlock = fmt::format("SELECT pg_advisory_unlock({})", kProvisionLock);
    connection.run(fmt::format("SELECT pg_advisory_lock({})", kProvisionLock));
    try {
      work(connection);
    } catch (const Error&) {
      connection.run(unlock);
      throw;
    }
    connection.run(unlock);
  });
  provided_.insert(key);
}

void Provisions::provide_schema(const Lender& lend, const std::string& schema) {
  once(lend, schema, [&](Connection& connection) { make_schema(connection, quote_name(schema)); });
}

void Provisions::provide_type(const Lender& lend, const Column& column) {
  const std::vector<Recipe> recipes = Definition::unpack(column.definition).recipes;
  if (recipes.empty()) {
    return;
  }
  once(lend, column.type.native + column.definition, [&](Connection& connection) {
    // The user may have chosen another type for the column.
    const bool is_missing = !has_type(connection, column.type.native);
    for (const Recipe& recipe : recipes) {
      if (is_missing && !has_type(connection, recipe.type)) {
        make_type(connection, recipe, column);
      } else if (!recipe.labels.empty()) {
        add_labels(connection, recipe);
      }
    }
  });
}

void Provisions::forget() {
  const std::lock_guard lock(mutex_);
  provided_.clear();
}

}  // namespace rowtide::postgres
