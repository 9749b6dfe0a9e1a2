#include "engine/spill.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "core/error.h"

namespace rowtide {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{4} << 20;
constexpr std::size_t kSmallestTail = 4096;
constexpr std::size_t kLargestTail = std::size_t{256} << 10;
constexpr std::size_t kRowsPerLookup = 10'000;

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): never set here
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void fail() {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorKind::Failed,
              fmt::format("cannot use a temporary file in {}: {}", temporary_folder(), cause),
              "Set TMPDIR to a folder with room for about 100 bytes a row.");
}

int open_unnamed_file() {
  std::string path = temporary_folder() + "/rowtide-XXXXXX";
  const int file = mkstemp(path.data());
  if (file < 0 || unlink(path.c_str()) != 0) {
    fail();
  }
  return file;
}

// Calls pread or pwrite until all is done.
template <typename Call, typename Byte>
void transfer(Call call, int file, Byte* data, std::size_t size, std::int64_t offset) {
  while (size > 0) {
    const ssize_t done = call(file, data, size, offset);
    if (done <= 0 && errno != EINTR) {
      fail();
    }
    const auto step = static_cast<std::size_t>(std::max<ssize_t>(done, 0));
    data += step;
    size -= step;
    offset += static_cast<std::int64_t>(step);
  }
}

// A cell is its kind, variant and size, then its bytes or its eight-byte number.
constexpr std::size_t kHeadBytes = offsetof(Cell, integer);

}  // namespace

Spill::Spill(std::size_t partitions)
    : partitions_(partitions),
      tail_limit_(std::clamp(kMemoryBytes / partitions, kSmallestTail, kLargestTail)) {}

Spill::~Spill() {
  if (file_ >= 0) {
    close(file_);
  }
}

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
  if (file_ < 0) {
    file_ = open_unnamed_file();
  }
  transfer(pwrite, file_, partition.tail.data(), partition.tail.size(), file_size_);
  partition.extents.push_back({file_size_, partition.tail.size()});
  file_size_ += static_cast<std::int64_t>(partition.tail.size());
  partition.tail.clear();
}

void Spill::read(std::size_t partition, const std::function<void(std::string_view)>& take) const {
  std::string piece;
  for (const Extent& extent : partitions_[partition].extents) {
    piece.resize(extent.size);
    transfer(pread, file_, piece.data(), piece.size(), extent.offset);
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
