#include "engine/spill.h"

#include <algorithm>
#include <cstring>

namespace rowtide {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{4} << 20;
constexpr std::size_t kSmallestTail = 4096;
constexpr std::size_t kLargestTail = std::size_t{256} << 10;
constexpr std::size_t kRowsPerLookup = 10'000;

// A cell is its kind, variant and size, then its bytes or its eight-byte number.
constexpr std::size_t kHeadBytes = offsetof(Cell, integer);

}  // namespace

Spill::Spill(std::size_t partitions)
    : partitions_(partitions),
      tail_limit_(std::clamp(kMemoryBytes / partitions, kSmallestTail, kLargestTail)) {}

void Spill::add(std::size_t partition, std::string_view record) {
  Partition& part = partitions_[partition];
  if (part.tail.size() + record.size() > tail_limit_ && !part.tail.empty()) {
    write_out(part);
  }
  part.tail += record;
  part.bytes += record.size();
  if (part.tail.size() > tail_limit_) {
    write_out(part);
    part.tail.shrink_to_fit();
  }
}

void Spill::write_out(Partition& partition) {
  partition.extents.push_back({file_.append(partition.tail), partition.tail.size()});
  partition.tail.clear();
}

void Spill::read(std::size_t partition, const std::function<void(std::string_view)>& take) const {
  std::string piece;
  for (const Extent& extent : partitions_[partition].extents) {
    piece.resize(extent.size);
    file_.read(extent.offset, piece.data(), piece.size());
    take(piece);
  }
  take(partitions_[partition].tail);
}

void encode_cell(const Cell& cell, std::string& out) {
  const auto* raw = reinterpret_cast<const char*>(&cell);
  if (cell.has_bytes()) {
    out.append(raw, kHeadBytes).append(cell.bytes());
  } else {
    out.append(raw, sizeof(Cell));
  }
}

std::string_view decode_cells(std::string_view encoded, std::span<Cell> cells) {
  for (Cell& cell : cells) {
    std::memcpy(reinterpret_cast<char*>(&cell), encoded.data(), kHeadBytes);
    encoded.remove_prefix(kHeadBytes);
    if (cell.has_bytes()) {
      cell.data = encoded.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
      encoded.remove_prefix(cell.size);
    } else {
      std::memcpy(&cell.integer, encoded.data(), sizeof cell.integer);
      encoded.remove_prefix(sizeof cell.integer);
    }
  }
  return encoded;
}

void SpilledRows::add(Row row) {
  scratch_.clear();
  for (const Cell& cell : row) {
    encode_cell(cell, scratch_);
  }
  add_encoded(scratch_);
}

void SpilledRows::add_encoded(std::string_view row) {
  spill_.add(0, row);
  ++rows_;
}

void SpilledRows::replay(const BatchSink& sink) const {
  Batch batch(width_);
  std::vector<Cell> row(width_);
  spill_.read(0, [&](std::string_view piece) {
    while (!piece.empty()) {
      piece = decode_cells(piece, row);
      batch.add_copy(row);
      if (batch.rows() == kRowsPerLookup || batch.bytes() >= 4 * Batch::kFullBytes) {
        sink(batch);
        batch.clear();
      }
    }
  });
  if (!batch.empty()) {
    sink(batch);
  }
}

}  // namespace rowtide
