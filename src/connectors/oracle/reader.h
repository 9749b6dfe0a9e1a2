// Reading Oracle's tables, with the probes of many tables in one statement.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "odbc/reader.h"

namespace rowtide::oracle {

class Reader : public odbc::Reader {
 public:
  using odbc::Reader::Reader;

  std::vector<Probe> probe(const std::vector<ProbeRequest>& requests) override;

 private:
  void probe_together(std::span<const ProbeRequest> requests, std::span<Probe> probes);
};

// Sees the database as it is now, in a read-only transaction. Needs no grant.
std::unique_ptr<rowtide::Reader> open_snapshot(odbc::Lease connection);

// Sees each table AS OF SCN, which needs FLASHBACK on it. ORA-01555 and ORA-01466 are Transient.
std::unique_ptr<rowtide::Reader> open_snapshot_at(odbc::Lease connection, std::uint64_t scn);

}  // namespace rowtide::oracle
