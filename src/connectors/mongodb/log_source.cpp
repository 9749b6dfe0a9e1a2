#include "connectors/mongodb/log_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mongodb/change_stream.h"
#include "connectors/mongodb/log_reader.h"
#include "connectors/mongodb/reader.h"
#include "connectors/mongodb/values.h"
#include "core/calendar.h"
#include "core/text.h"

namespace rowtide::mongodb {
namespace {

constexpr const char* kStandalone =
    "the source is a standalone MongoDB server, and only a replica set has change streams";
constexpr const char* kMakeReplicaSet =
    "Restart it with --replSet rs0 and run rs.initiate() (one member is enough), or use --mode "
    "cursor or full.";

std::optional<Problem> problem_with(const Table& table, const Collection& collection) {
  const std::string name = table.name.text();
  if (collection.type != "collection" || !table.query.empty()) {
    return Problem{name,
                   fmt::format("{} is a view, a time series or a query, which have no change "
                               "stream",
                               name),
                   "Give it `mode: cursor` or `mode: full`."};
  }
  if (!is_keyed_by_own_id(table) && !keeps_images(collection)) {
    return Problem{
        name,
        fmt::format("the key of {} is not `_id`, and a delete's event has no other field", name),
        fmt::format("Leave `key` out, or run db.runCommand({{collMod: \"{}\", "
                    "changeStreamPreAndPostImages: {{enabled: true}}}})",
                    name)};
  }
  return std::nullopt;
}

class MongoLog : public LogSource {
 public:
  explicit MongoLog(Database& database) : database_(database) {}

  std::vector<Problem> check(const Capture& capture) override {
    if (database_.topology() == Topology::Standalone) {
      return {{.message = kStandalone, .remedy = kMakeReplicaSet}};
    }
    std::vector<Problem> problems;
    if (!database_.missing_actions({""}, {"find", "changeStream"})[0].empty()) {
      problems.push_back(
          {.message = fmt::format("this user may not watch the database {}", database_.name()),
           .remedy = database_.grant_statement("read")});
    }
    const auto collections = database_.collections();
    for (const Table& table : capture.tables) {
      const auto found = collections.find(table.name.table);
      if (found == collections.end()) {
        continue;
      }
      if (std::optional<Problem> problem = problem_with(table, found->second)) {
        problems.push_back(std::move(*problem));
      }
    }
    return problems;
  }

  void cover(const Capture& /*capture*/) override { require_oplog(); }

  std::string pin(const Capture& /*capture*/) override {
    require_oplog();
    return Position{database_.settle()}.text();
  }

  std::string position_at(const Capture& capture, std::string_view text) override {
    if (equal_ignoring_case(text, "now")) {
      return pin(capture);
    }
    require_oplog();
    const std::optional<Position> typed = Position::parse(text);
    const Position position = typed ? *typed : position_of_time(text);
    if (position.time > database_.last_write()) {
      throw Error(ErrorKind::Configuration, fmt::format("the oplog has not reached {} yet", text),
                  "Use `now`, or an earlier position.");
    }
    return position.text();
  }

  std::unique_ptr<LogReader> open(const Capture& capture, const std::string& position) override {
    require_oplog();
    const Position from = Position::stored(position);
    if (from.time > database_.last_write()) {
      throw Error(ErrorKind::PositionLost,
                  fmt::format("the oplog ends before the position {}, as after a restore from a "
                              "backup",
                              position));
    }
    return open_log_reader(database_, capture, from);
  }

  std::string end() override { return Position{database_.last_write()}.text(); }

  bool reached(std::string_view position, std::string_view mark) const override {
    return Position::stored(position).time >= Position::stored(mark).time;
  }

  std::unique_ptr<Reader> current_reader() override {
    return std::make_unique<CollectionReader>(database_, Side::Source);
  }

  ExactSnapshot exact_snapshot(const Capture& /*capture*/) override {
    require_oplog();
    const ClusterTime time = database_.settle();
    return {std::make_unique<CollectionReader>(database_, Side::Source, time),
            Position{time}.text()};
  }

  std::vector<bool> filter(const Table& table, const std::string& where,
                           const Batch& rows) override {
    return filter_rows(database_, table, where, rows);
  }

  std::optional<std::int64_t> retained_bytes(const std::string& /*id*/) override {
    return std::nullopt;
  }

  std::vector<std::string> release(const std::string& /*id*/) override { return {}; }

 private:
  void require_oplog() {
    if (database_.topology() == Topology::Standalone) {
      throw Error(ErrorKind::Configuration, kStandalone, kMakeReplicaSet);
    }
  }

  // A time without a zone is UTC, as BSON dates are.
  Position position_of_time(std::string_view text) {
    const std::optional<Cell> moment = parse_moment(text);
    if (!moment) {
      throw Error(ErrorKind::Configuration,
                  fmt::format("{} is neither a time nor a position in MongoDB's oplog", text),
                  "Write a time such as 2024-01-31T12:00:00Z, a cluster time as SECONDS:COUNTER, "
                  "or `now`.");
    }
    const std::int64_t millis = std::max<std::int64_t>(millis_of(*moment), 1000);
    if (millis > database_.now_millis()) {
      throw Error(ErrorKind::Configuration,
                  fmt::format("{} is in the future by MongoDB's clock", text),
                  "Use `now`, or an earlier time. A time without a zone is UTC.");
    }
    const ClusterTime second = static_cast<ClusterTime>(millis / 1000) << 32;
    return {std::min(second, database_.last_write()), millis};
  }

  Database& database_;
};

}  // namespace

std::unique_ptr<LogSource> open_log(Database& database) {
  return std::make_unique<MongoLog>(database);
}

}  // namespace rowtide::mongodb
