// Reads the collections of a source or of a target. Holds a connection only during a call.
#pragma once

#include <functional>
#include <optional>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/decoder.h"
#include "core/reader.h"

namespace rowtide::mongodb {

class CollectionReader : public Reader {
 public:
  // A source's reader sees what a majority has: at least every write made before its first call,
  // or with a `snapshot` exactly those up to that time.
  CollectionReader(Database& database, Side side, ClusterTime snapshot = 0)
      : database_(database), side_(side), snapshot_(snapshot) {}

  void scan(const Scan& scan, const BatchSink& sink) override;
  std::vector<Probe> probe(const std::vector<ProbeRequest>& requests) override;
  std::optional<std::vector<Fingerprint>> digest(const Scan& scan, std::uint32_t buckets) override;

 private:
  const Bson& read_concern();

  // The stages that choose the documents of `scan`, but for its keys and its limit.
  Bson stages(const Scan& scan) const;

  Database& database_;
  Side side_;
  ClusterTime snapshot_;
  std::optional<Bson> read_concern_;
};

// The filter for the documents in the chosen buckets of a digest.
Bson bucket_filter(const Scan& scan);

}  // namespace rowtide::mongodb
