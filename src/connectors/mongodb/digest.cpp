// Hashing on the server, from MongoDB 8.3 on: canonical Extended JSON spells every type and digit.
#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/filter.h"
#include "connectors/mongodb/reader.h"
#include "core/log.h"

namespace rowtide::mongodb {
namespace {

constexpr std::int64_t kWireVersionWithHash = 28;
constexpr std::int64_t kLowHalf = 0xFFFF'FFFF;
constexpr std::int64_t kPrimeBelowHalf = 4'294'967'291;

Bson hash_of(const std::vector<Column>& columns) {
  Bson values = list();
  for (const Column& column : columns) {
    if (column.role == Role::Whole) {
      // The size tells a number from a document that looks like the number's JSON.
      values = list({"$$ROOT", doc("$bsonSize", "$$ROOT")});
      break;
    }
    values.push(doc("$ifNull", list({field(column.name), nullptr})));
  }
  const Bson json = doc("$serializeEJSON", doc({{"input", values}, {"relaxed", false}}));
  const Bson hash = doc("$hash", doc({{"input", doc("$toString", json)}, {"algorithm", "xxh64"}}));
  return doc("$convert", doc({{"input", hash}, {"to", "long"}}));
}

Bson bucket_of(const Scan& scan, std::uint32_t buckets) {
  const Table& table = *scan.table;
  return doc("$bitAnd", list({hash_of(table.key.empty() ? scan.columns : table.key_columns()),
                              std::int64_t{buckets} - 1}));
}

}  // namespace

Bson bucket_filter(const Scan& scan) {
  Bson chosen = list();
  for (const std::uint32_t bucket : scan.buckets->chosen) {
    chosen.push(Bson(std::int64_t{bucket}));
  }
  return doc("$expr", doc("$in", list({bucket_of(scan, scan.buckets->count), chosen})));
}

// A sum of longs turns into a double when it overflows, so two halves are summed apart.
std::optional<std::vector<Fingerprint>> CollectionReader::digest(const Scan& scan,
                                                                 std::uint32_t buckets) {
  if (database_.wire_version() < kWireVersionWithHash || scan.keys != nullptr || scan.limit > 0) {
    return std::nullopt;
  }
  Bson pipeline = stages(scan);
  pipeline.push(doc("$replaceWith",
                    doc({{"bucket", bucket_of(scan, buckets)}, {"hash", hash_of(scan.columns)}})));
  pipeline.push(
      doc("$group", doc({{kId, "$bucket"},
                         {"rows", doc("$sum", 1)},
                         {"low", doc("$sum", doc("$bitAnd", list({"$hash", kLowHalf})))},
                         {"rest", doc("$sum", doc("$mod", list({"$hash", kPrimeBelowHalf})))}})));
  const Bson command = aggregate(scan.table->name.table, pipeline, read_concern(), kManyDocuments);
  std::vector<Fingerprint> fingerprints(buckets);
  try {
    for_each(*database_.lease(), command, [&](const Element& sums) {
      const auto low = static_cast<std::uint64_t>(sums["low"].integer());
      const auto rest = static_cast<std::uint64_t>(sums["rest"].integer());
      fingerprints.at(static_cast<std::size_t>(sums[kId].integer())) = {sums["rows"].integer(),
                                                                        low + (rest << 32)};
    });
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::Transient) {
      throw;
    }
    // An older feature compatibility version, or a document too large to spell as JSON.
    log::debug("the server cannot hash {}: {}", scan.table->name.text(), error.what());
    return std::nullopt;
  }
  return fingerprints;
}

}  // namespace rowtide::mongodb
