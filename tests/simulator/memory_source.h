// One process's connections to the simulated source.
#pragma once

#include "core/log_source.h"
#include "core/source.h"
#include "tests/simulator/source_server.h"

namespace rowtide::simulator {

class MemorySource : public Source {
 public:
  MemorySource(SourceServer& server, Process& process);

  SourceInfo info() override;
  std::vector<TableName> list_tables() override;
  std::vector<std::optional<Table>> describe(const std::vector<DescribeRequest>& requests) override;
  std::vector<Problem> check(const std::vector<const Table*>& tables) override;
  std::vector<Value> split(const Table& table, std::int64_t rows_per_range) override;
  std::unique_ptr<Reader> open_reader() override;
  SourceClock clock() override;
  OpenTransactions open_transactions() override;
  LogSource* log() override { return log_.get(); }

 private:
  SourceServer& server_;
  Process& process_;
  std::unique_ptr<LogSource> log_;
};

// Its snapshot is taken at its first call, or now if `at_once`.
std::unique_ptr<Reader> open_snapshot(const SourceServer& server, Process& process, bool at_once);

std::unique_ptr<LogSource> open_log(SourceServer& server, Process& process);

}  // namespace rowtide::simulator
