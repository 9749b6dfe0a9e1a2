#include "connectors/mongodb/runs.h"

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/state.h"

namespace rowtide::mongodb {
namespace {

// The dates are for people; a date cannot hold the microseconds.
Bson date_of(std::int64_t micros) {
  return micros == 0 ? Bson(nullptr) : Bson::of(Tag::Date, micros / 1000);
}

Bson id_of(const std::string& pipeline, const Bson& run) {
  return doc({{"pipeline", pipeline}, {"run", run}});
}

// By a range of `_id`, so that its index gives the order.
Bson newest_first(const std::string& pipeline, int skip, int limit) {
  const Bson range = doc({{"$gte", id_of(pipeline, "")}, {"$lt", id_of(pipeline, doc())}});
  return doc({{"find", kRunsCollection},
              {"filter", doc(kId, range)},
              {"sort", doc(kId, -1)},
              {"skip", skip},
              {"limit", limit}});
}

}  // namespace

void store_run(Connection& connection, const std::string& pipeline, const RunRecord& run,
               int keep) {
  const Bson document = doc({{"pipeline", pipeline},
                             {"id", run.id},
                             {"command", run.command},
                             {"started_at", date_of(run.started_micros)},
                             {"finished_at", date_of(run.finished_micros)},
                             {"status", run.status},
                             {"read", run.read},
                             {"written", run.written},
                             {"deleted", run.deleted},
                             {"rejected", run.rejected},
                             {"error", run.error},
                             {"started_micros", run.started_micros},
                             {"finished_micros", run.finished_micros}});
  // A source on this server would wait for the journal's next turn before it reads, up to 100 ms.
  const Bson concern = acknowledged().add("j", Bson(run.finished_micros == 0));
  const Bson statement =
      doc({{"q", doc(kId, id_of(pipeline, run.id))}, {"u", document}, {"upsert", true}});
  const Reply stored = connection.write(doc(
      {{"update", kRunsCollection}, {"updates", list({statement})}, {"writeConcern", concern}}));
  if (!stored["upserted"]) {
    return;
  }
  const Reply older = connection.run(newest_first(pipeline, keep, 1));
  if (const Element last = older["cursor"]["firstBatch"].first()) {
    remove_pipeline(connection, kRunsCollection, pipeline, doc(kId, doc("$lte", last[kId])),
                    concern);
  }
}

std::vector<RunRecord> read_runs(Connection& connection, const std::string& pipeline, int limit) {
  std::vector<RunRecord> runs;
  if (limit <= 0) {
    return runs;
  }
  for_each(connection, newest_first(pipeline, 0, limit), [&](const Element& run) {
    runs.push_back({.id = std::string(run["id"].text()),
                    .command = std::string(run["command"].text()),
                    .started_micros = run["started_micros"].integer(),
                    .finished_micros = run["finished_micros"].integer(),
                    .status = std::string(run["status"].text()),
                    .read = run["read"].integer(),
                    .written = run["written"].integer(),
                    .deleted = run["deleted"].integer(),
                    .rejected = run["rejected"].integer(),
                    .error = std::string(run["error"].text())});
  });
  return runs;
}

}  // namespace rowtide::mongodb
