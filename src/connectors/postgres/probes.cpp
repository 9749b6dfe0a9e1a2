#include "connectors/postgres/probes.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/builtin_types.h"
#include "connectors/postgres/decoder.h"
#include "connectors/postgres/hashes.h"
#include "connectors/postgres/literals.h"
#include "core/convert.h"
#include "core/text.h"
#include "sql/select.h"

namespace rowtide::postgres {
namespace {

// Every probe is a SELECT of one row: any_above, any_null, ties, then candidates for highest.
constexpr int kFirstHighest = 3;
constexpr int kMostTiesHashed = 10'000;

std::string ties_aggregate(const Dialect& dialect, const Table& table, const std::string& filter) {
  std::vector<Hashed> values;
  for (const Column& column : sql::identity_columns(table)) {
    values.push_back({column.type.kind, dialect.quote(column.name)});
  }
  return fmt::format("concat(count(*){1}, ':', sum({0}){1})", hash_expression(values), filter);
}

// The index alone can count rows, but their keys are in the table.
std::string ties_by_index(const Dialect& dialect, const ProbeRequest& request,
                          const std::string& count) {
  if (count.empty()) {
    return "''";
  }
  const std::string aggregate = ties_aggregate(dialect, *request.table, "");
  return fmt::format("SELECT CASE WHEN n > {} THEN n::text ELSE ({}) END FROM ({}) AS ties(n)",
                     kMostTiesHashed, sql::probe_selects(dialect, request, aggregate).ties, count);
}

std::string by_index(const Dialect& dialect, const ProbeRequest& request) {
  const sql::ProbeSelects selects = sql::probe_selects(dialect, request, "count(*)");
  const bool nullable = std::ranges::all_of(
      request.cursor, [&](const std::string& name) { return request.table->find(name)->nullable; });
  return fmt::format("SELECT EXISTS ({}), {}, ({}), ({})", selects.any_above,
                     nullable ? "EXISTS (" + selects.any_null + ")" : "false",
                     ties_by_index(dialect, request, selects.ties), join(selects.highest, "), ("));
}

std::string by_one_scan(const Dialect& dialect, const ProbeRequest& request) {
  const Table& table = *request.table;
  const std::string value = fmt::format("{}({})", request.cursor.size() > 1 ? "GREATEST" : "",
                                        quote_names(request.cursor));
  const auto compare = [&](const char* relation, const Value& bound) {
    return bound.is_null() ? value + " IS NOT NULL"
                           : fmt::format("{} {} {}", value, relation, quote_bound(bound.cell()));
  };
  const std::string ties =
      request.position.is_null()
          ? "''"
          : ties_aggregate(dialect, table,
                           " FILTER (WHERE " + compare("=", request.position) + ")");
  const Scan scan{.table = &table,
                  .where = request.where,
                  .windows = {{request.cursor, request.position, {}, /*include_low=*/true}}};
  return sql::scan_select(
      dialect, scan,
      fmt::format("bool_or({0}), bool_or({1} IS NULL), {2}, max({1}) FILTER (WHERE {3})",
                  compare(">", request.position), value, ties, compare("<=", request.ceiling)));
}

// Every transaction below the snapshot's xmin has ended, and none has reached its xmax.
std::string by_xmin(const Dialect& dialect, const ProbeRequest& request) {
  const bool positioned = !request.position.is_null();
  const std::int64_t position = positioned ? request.position.cell().integer : -1;
  return fmt::format(
      "SELECT CASE WHEN pg_snapshot_xmax(s)::text::int8 - 1 > {0} THEN EXISTS ({1}) END, false,"
      " '{2}', (SELECT v FROM (SELECT least(pg_snapshot_xmin(s)::text::int8 - 1, {3})) x(v)"
      " WHERE v >= {0}) FROM pg_current_snapshot() s",
      position, sql::probe_selects(dialect, request, "1").any_above, positioned ? "settled" : "",
      quote_bound(request.ceiling.cell()));
}

bool has_indexes(const ProbeRequest& request) {
  const Traits traits = Traits::unpack(request.table->traits);
  return std::ranges::all_of(request.cursor,
                             [&](const std::string& name) { return traits.is_indexed(name); });
}

Probe read_probe(const Result& result) {
  Probe probe{.any_above = result.boolean(0, 0),
              .any_null = result.boolean(0, 1),
              .ties = result.text(0, 2)};
  Arena arena;
  for (int i = kFirstHighest; i < result.columns(); ++i) {
    if (result.is_null(0, i)) {
      continue;
    }
    const Decoder decoder(Column{.type = limits_of(PQftype(result.raw(), i), -1)});
    const Value candidate(decoder.from_text(result.text(0, i), arena));
    if (order(candidate.cell(), probe.highest.cell()) > 0) {
      probe.highest = candidate;
    }
  }
  return probe;
}

}  // namespace

std::vector<Probe> run_probes(Connection& connection, const Dialect& dialect,
                              const std::vector<ProbeRequest>& requests) {
  std::string statements;
  for (const ProbeRequest& request : requests) {
    const Dialect reading = dialect.reading(*request.table);
    const Column* cursor = request.table->find(request.cursor.front());
    if (cursor != nullptr && is_xmin(*cursor)) {
      statements += by_xmin(reading, request) + ";";
    } else if (has_indexes(request)) {
      // With stale statistics the planner would bet on meeting a row early in a full scan.
      statements += "SET LOCAL enable_seqscan = off;" + by_index(reading, request) +
                    "; SET LOCAL enable_seqscan TO DEFAULT;";
    } else if (Traits::unpack(request.table->traits).is_stored()) {
      statements += by_one_scan(reading, request) + ";";
    } else {
      statements += by_index(reading, request) + ";";  // A view's tables may have one.
    }
  }
  std::vector<Probe> probes;
  for (const Result& result : connection.run_all(statements)) {
    if (result.rows() == 1) {
      probes.push_back(read_probe(result));
    }
  }
  return probes;
}

}  // namespace rowtide::postgres
