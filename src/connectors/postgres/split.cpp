#include "connectors/postgres/split.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/decoder.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/literals.h"

namespace rowtide::postgres {
namespace {

constexpr std::int64_t kMostRanges = 4096;
// Where the rows of a range are all over the table, each range costs a pass over it.
constexpr std::int64_t kMostScatteredRanges = 4;
constexpr std::int64_t kSampledRowsPerRange = 1000;
constexpr std::int64_t kMostSampledRows = 200'000;
constexpr std::int64_t kRowsToJudgeOrder = 2000;

bool can_bound(const Column& column) {
  const std::string& native = column.type.native;
  if (column.type.kind == Kind::Text) {
    return native == "text" || (native.starts_with("character") && !native.ends_with(']'));
  }
  return column.type.kind != Kind::Json && column.type.kind != Kind::Bool;
}

class Splitter {
 public:
  Splitter(Connection& connection, const Table& table, const Column& key)
      : connection_(connection),
        key_(key),
        name_(quote_name(key.name)),
        from_(Dialect().reading(table).table_name(table.name)),
        rows_(table.estimated_rows) {}

  // True if neighbours in key order mostly share a page.
  bool is_clustered() const {
    return connection_
        .run(fmt::format("SELECT avg(together::int) > 0.5 FROM (SELECT page = lag(page) OVER"
                         " (ORDER BY k) AS together FROM (SELECT {} AS k,"
                         " (ctid::text::point)[0] AS page FROM {}) s) t",
                         name_, sample(kRowsToJudgeOrder)))
        .boolean(0, 0);
  }

  // Nothing unless the keys are integers with few gaps. Needs an index.
  std::vector<Value> even_bounds(std::int64_t ranges) const {
    if (key_.type.kind != Kind::Int) {
      return {};
    }
    return values_of(fmt::format(
        "SELECT DISTINCT (low + div((high - low) * n, {2}))::int8"
        " FROM (SELECT min({0})::numeric AS low, max({0}) AS high FROM {1}) ends,"
        " generate_series(1, {2} - 1) n WHERE high - low BETWEEN {3} / 2 AND {3}::numeric * 2"
        " ORDER BY 1",
        name_, from_, ranges, rows_));
  }

  std::vector<Value> sampled_bounds(std::int64_t ranges) const {
    return values_of(fmt::format(
        "SELECT DISTINCT bound FROM unnest((SELECT percentile_disc("
        "ARRAY(SELECT n::float8 / {2} FROM generate_series(1, {2} - 1) n))"
        " WITHIN GROUP (ORDER BY {0}) FROM {1})) bound ORDER BY 1",
        name_,
        sample(std::clamp(ranges * kSampledRowsPerRange, std::int64_t{10'000}, kMostSampledRows)),
        ranges));
  }

 private:
  std::string sample(std::int64_t rows) const {
    const double percent = 100.0 * static_cast<double>(rows) / static_cast<double>(rows_);
    return fmt::format("{} TABLESAMPLE SYSTEM ({}) REPEATABLE (1)", from_,
                       std::min(percent, 100.0));
  }

  std::vector<Value> values_of(const std::string& select) const {
    const Result result = connection_.run(select);
    const Decoder decoder(key_);
    Arena arena;
    std::vector<Value> values;
    values.reserve(static_cast<std::size_t>(result.rows()));
    for (int row = 0; row < result.rows(); ++row) {
      values.emplace_back(decoder.from_text(result.text(row, 0), arena));
    }
    return values;
  }

  Connection& connection_;
  const Column& key_;
  std::string name_;
  std::string from_;
  std::int64_t rows_;
};

}  // namespace

std::vector<Value> split_table(Connection& connection, const Table& table,
                               std::int64_t rows_per_range) {
  const Traits traits = Traits::unpack(table.traits);
  const Column* key = table.key.empty() ? nullptr : table.find(table.key.front());
  const bool has_pages = !table.exact_cursors.empty();  // And this role may see them.
  std::int64_t ranges = std::min(
      (table.estimated_rows + rows_per_range / 2) / std::max<std::int64_t>(rows_per_range, 1),
      kMostRanges);
  if (key == nullptr || !has_pages || !can_bound(*key) || ranges < 2) {
    return {};
  }
  const Splitter splitter(connection, table, *key);
  const bool indexed = traits.is_indexed(key->name);
  if (ranges > kMostScatteredRanges && !(indexed && splitter.is_clustered())) {
    ranges = kMostScatteredRanges;
  }
  std::vector<Value> bounds = indexed ? splitter.even_bounds(ranges) : std::vector<Value>{};
  return bounds.empty() ? splitter.sampled_bounds(ranges) : bounds;
}

}  // namespace rowtide::postgres
