// The Source around the real LogSource: it describes and reads a Database's tables directly.
#pragma once

#include "core/log_source.h"
#include "tests/logminer/server.h"

namespace rowtide::logminer {

class SimulatedSource final : public Source {
 public:
  explicit SimulatedSource(Server& server);

  SourceInfo info() override { return {"oracle", "simulated", "APP"}; }
  std::vector<TableName> list_tables() override;
  std::vector<std::optional<Table>> describe(const std::vector<DescribeRequest>& requests) override;
  std::vector<Problem> check(const std::vector<const Table*>& /*tables*/) override { return {}; }
  std::vector<Value> split(const Table& /*table*/, std::int64_t /*rows*/) override { return {}; }
  std::unique_ptr<Reader> open_reader() override;
  SourceClock clock() override;
  OpenTransactions open_transactions() override { return {}; }
  LogSource* log() override { return log_.get(); }

 private:
  Server& server_;
  std::unique_ptr<LogSource> log_;
};

}  // namespace rowtide::logminer
