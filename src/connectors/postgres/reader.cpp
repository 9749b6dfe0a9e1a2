#include "connectors/postgres/reader.h"

#include <fmt/core.h>

#include "connectors/postgres/copy_parser.h"
#include "connectors/postgres/hashes.h"
#include "connectors/postgres/key_lookup.h"
#include "connectors/postgres/literals.h"
#include "connectors/postgres/probes.h"
#include "core/text.h"
#include "sql/select.h"

namespace rowtide::postgres {
namespace {

// Transaction ids are given out again after a failover or a restore, so a mark holds only for as
// long as one server keeps running in one role.
constexpr const char* kServerLife =
    "concat(extract(epoch FROM pg_postmaster_start_time()), pg_is_in_recovery())";

// TRUNCATE and a rewriting ALTER TABLE leave a table that looks empty to older snapshots.
constexpr const char* kRewrittenSinceSnapshot =
    "SELECT FROM pg_class WHERE relfilenode <> pg_relation_filenode(oid)"
    " AND oid = ANY({0}::regclass::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree({0})))";

std::string hash_of(const std::vector<Field>& fields) {
  std::vector<Hashed> values;
  values.reserve(fields.size());
  for (const Field& field : fields) {
    values.push_back({field.column.type.kind, field.value});
  }
  return hash_expression(values);
}

std::string unread_condition(const AlreadyRead& already_read) {
  const std::string& mark = already_read.mark;
  const Cell oldest_unseen = Cell::of_int(std::strtoll(mark.c_str(), nullptr, 10));
  return fmt::format("({} OR (SELECT {} <> {}))",
                     Dialect().compare(xmin_column(), ">=", oldest_unseen), kServerLife,
                     quote_text(mark.substr(mark.find('@') + 1)));
}

// The statement for one Scan.
class Selection {
 public:
  Selection(Connection& connection, const Dialect& dialect, const Scan& scan, bool needs_key)
      : dialect_(dialect.reading(*scan.table)), scan_(scan) {
    const Table& table = *scan.table;
    const std::string from = sql::from_item(dialect_, table);
    fields_ = look_up_fields(connection, from, scan.columns);
    if (needs_key || scan.keys != nullptr || scan.buckets) {
      key_ = table.key.empty() ? fields_ : look_up_fields(connection, from, table.key_columns());
    }
  }

  const std::vector<Field>& fields() const { return fields_; }

  std::string bucket(std::uint32_t count) const {
    return fmt::format("({} & {})", hash_of(key_), count - 1);
  }

  std::string select(const std::string& list) const {
    sql::Strings conditions;
    if (scan_.keys != nullptr) {
      conditions.push_back(key_condition(key_, *scan_.keys));
    }
    if (scan_.already_read && !scan_.already_read->mark.empty() &&
        !scan_.table->exact_cursors.empty()) {
      conditions.push_back(unread_condition(*scan_.already_read));
    }
    if (scan_.buckets) {
      conditions.push_back(bucket_condition(*scan_.buckets));
    }
    return sql::scan_select(dialect_, scan_, list, std::move(conditions));
  }

 private:
  std::string bucket_condition(const BucketFilter& filter) const {
    sql::Strings chosen;
    for (const std::uint32_t number : filter.chosen) {
      chosen.push_back(std::to_string(number));
    }
    return fmt::format("{} = ANY('{{{}}}'::int8[])", bucket(filter.count), join(chosen, ","));
  }

  Dialect dialect_;
  const Scan& scan_;
  std::vector<Field> fields_;
  std::vector<Field> key_;
};

class PostgresReader : public Reader {
 public:
  explicit PostgresReader(Lease lease) : lease_(std::move(lease)), connection_(*lease_) {}
  PostgresReader(Connection& connection, Dialect dialect)
      : connection_(connection), dialect_(std::move(dialect)) {}

  void scan(const Scan& scan, const BatchSink& sink) override {
    const Selection selection = select(scan, /*needs_key=*/false);
    sql::Strings list;
    for (const Field& field : selection.fields()) {
      list.push_back(field.value);
    }
    CopyParser parser(selection.fields(), scan.columns, /*strict=*/is_source(), sink);
    connection_.copy_out(
        fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", selection.select(join(list, ", "))),
        [&](std::string_view message) { parser.take(message); });
    parser.finish();
  }

  std::vector<Probe> probe(const std::vector<ProbeRequest>& requests) override {
    return requests.empty() ? std::vector<Probe>{} : run_probes(connection_, dialect_, requests);
  }

  std::optional<std::vector<Fingerprint>> digest(const Scan& scan, std::uint32_t buckets) override {
    // Text is hashed as it is stored.
    if (std::string_view(PQparameterStatus(connection_.raw(), "server_encoding")) != "UTF8") {
      return std::nullopt;
    }
    const Selection selection = select(scan, /*needs_key=*/true);
    // The empty branch hides the key's statistics, from which the planner would expect a group for
    // each row, and so sort them all in one process.
    const Result result = connection_.run(fmt::format(
        "SELECT bucket, count(*), sum(hash) FROM (({}) UNION ALL SELECT 0::int8, 0::int8"
        " WHERE false) hashed(bucket, hash) GROUP BY 1",
        selection.select(selection.bucket(buckets) + ", " + hash_of(selection.fields()))));
    std::vector<Fingerprint> fingerprints(buckets);
    for (int row = 0; row < result.rows(); ++row) {
      fingerprints.at(static_cast<std::size_t>(result.integer(row, 0))) = {
          result.integer(row, 1), parse_hash_sum(result.text(row, 2))};
    }
    return fingerprints;
  }

  std::string mark(const Table& table) override {
    if (table.exact_cursors.empty()) {
      return {};
    }
    if (mark_.empty()) {
      mark_ = connection_
                  .run(fmt::format("SELECT pg_snapshot_xmin(pg_current_snapshot()) || '@' || {}",
                                   kServerLife))
                  .text(0, 0);
    }
    return mark_;
  }

 private:
  bool is_source() const { return lease_ != nullptr; }

  Selection select(const Scan& scan, bool needs_key) {
    Selection selection(connection_, dialect_, scan, needs_key);
    const Table& table = *scan.table;
    if (is_source() && Traits::unpack(table.traits).is_stored() &&
        connection_.run(fmt::format(kRewrittenSinceSnapshot, quote_text(quote_table(table.name))))
                .rows() > 0) {
      throw Error(ErrorKind::SchemaChanged,
                  fmt::format("{} was truncated or rewritten during the read", table.name.text()));
    }
    return selection;
  }

  Lease lease_;
  Connection& connection_;
  Dialect dialect_;
  std::string mark_;
};

}  // namespace

std::unique_ptr<Reader> open_snapshot_reader(Lease connection, const std::string& snapshot) {
  if (!connection->in_transaction()) {
    connection->defer("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }
  if (!snapshot.empty()) {
    connection->run("SET TRANSACTION SNAPSHOT " + quote_text(snapshot));
  }
  return std::make_unique<PostgresReader>(std::move(connection));
}

std::unique_ptr<Reader> open_target_reader(Connection& connection, const Dialect& dialect) {
  return std::make_unique<PostgresReader>(connection, dialect);
}

}  // namespace rowtide::postgres
