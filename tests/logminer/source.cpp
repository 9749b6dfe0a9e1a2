#include "tests/logminer/source.h"

#include <algorithm>

#include "connectors/oracle/log_source.h"
#include "core/convert.h"

namespace rowtide::logminer {
namespace {

// Knows no filter and no window.
class Flashback final : public Reader {
 public:
  Flashback(Server& server, Scn scn) : server_(server), scn_(scn) {}

  void scan(const Scan& scan, const BatchSink& sink) override {
    Batch batch(scan.columns.size());
    read(scan, batch);
    if (!batch.empty()) {
      sink(batch);
    }
  }

  std::vector<Probe> probe(const std::vector<ProbeRequest>& /*requests*/) override { raise(900); }

 private:
  void read(const Scan& scan, Batch& batch) {
    const std::lock_guard lock(server_.mutex);
    if (server_.before_statement) {
      server_.before_statement("scan");
    }
    const StoredTable& stored = server_.database.tables.at(scan.table->name.table);
    if (scn_ < server_.database.undo_from || scn_ < stored.altered) {
      raise(scn_ < stored.altered ? 1466 : 1555, ErrorKind::Transient);
    }
    for (const auto& [address, row] : stored.at(scn_)) {
      bool wanted = scan.keys == nullptr;
      for (std::size_t i = 0; !wanted && i < scan.keys->rows(); ++i) {
        wanted = order(scan.keys->row(i)[0], row->front().value.cell()) == 0;
      }
      if (wanted) {
        const Data& data = *row;
        std::ranges::transform(scan.columns, batch.add_row().begin(), [&](const Column& column) {
          return data.at(stored.table.find(column.name) - stored.table.columns.data()).value.cell();
        });
      }
    }
  }

  Server& server_;
  Scn scn_;
};

std::string literal(const Column& /*column*/, const Cell& cell) {
  return sql::between('\'', to_text(cell));
}

}  // namespace

SimulatedSource::SimulatedSource(Server& server) : server_(server) {
  const auto connect = [&server] { return server.connect(); };
  const auto reader_at = [&server](Scn scn) { return std::make_unique<Flashback>(server, scn); };
  log_ = oracle::open_log_source({*this, connect, connect, reader_at, literal,
                                  std::chrono::milliseconds(1), std::chrono::milliseconds(300)});
}

std::vector<TableName> SimulatedSource::list_tables() {
  std::vector<TableName> names;
  names.reserve(server_.database.tables.size());
  for (const auto& [name, stored] : server_.database.tables) {
    names.push_back(stored.table.name);
  }
  return names;
}

std::vector<std::optional<Table>> SimulatedSource::describe(
    const std::vector<DescribeRequest>& requests) {
  const auto& stored = server_.database.tables;
  std::vector<std::optional<Table>> tables;
  for (const DescribeRequest& request : requests) {
    const auto found = stored.find(request.name.table);
    tables.push_back(found == stored.end() ? std::nullopt : std::optional(found->second.table));
  }
  return tables;
}

std::unique_ptr<Reader> SimulatedSource::open_reader() {
  const std::lock_guard lock(server_.mutex);
  return std::make_unique<Flashback>(server_, server_.database.scn++);
}

SourceClock SimulatedSource::clock() {
  const std::lock_guard lock(server_.mutex);
  const std::int64_t now = kEpoch + server_.database.scn;
  return {Cell::of_integer(Kind::TimestampTz, now),
          Cell::of_integer(Kind::Timestamp, now + kWallOffset)};
}

}  // namespace rowtide::logminer
