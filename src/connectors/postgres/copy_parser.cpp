#include "connectors/postgres/copy_parser.h"

#include <fmt/core.h>

#include "connectors/postgres/wire.h"
#include "core/convert.h"
#include "core/error.h"

namespace rowtide::postgres {
namespace {

void require(bool well_formed) {
  if (!well_formed) {
    throw Error(ErrorKind::Failed, "PostgreSQL sent a malformed row");
  }
}

}  // namespace

CopyParser::CopyParser(const std::vector<Field>& fields, const std::vector<Column>& columns,
                       bool strict, const BatchSink& sink)
    : columns_(columns), strict_(strict), sink_(sink), batch_(columns.size()) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    decoders_.emplace_back(fields[i].column);
    if (!covers(columns[i].type, fields[i].column.type)) {
      converted_.push_back(i);
    }
  }
}

void CopyParser::take(std::string_view message) {
  if (std::exchange(has_header_, false)) {
    require(message.starts_with(kCopyHeader));
    message.remove_prefix(kCopyHeader.size());
  }
  require(message.size() >= 2);
  if (load<std::int16_t>(message.data()) < 0) {
    return;  // The trailer.
  }
  Arena& arena = batch_.arena();
  const std::string_view kept = arena.copy(message);
  const char* next = kept.data() + 2;
  const char* end = kept.data() + kept.size();
  const std::span<Cell> row = batch_.add_row();
  for (std::size_t i = 0; i < row.size(); ++i) {
    require(end - next >= 4);
    const auto size = load<std::int32_t>(next);
    next += 4;
    if (size < 0) {
      row[i] = Cell();
      continue;
    }
    require(end - next >= size);
    row[i] = decoders_[i].from_binary({next, static_cast<std::size_t>(size)}, arena);
    next += size;
  }
  conform(row);
  if (batch_.full()) {
    finish();
  }
}

void CopyParser::conform(std::span<Cell> row) {
  for (const std::size_t i : converted_) {
    if (convert(row[i], columns_[i].type, batch_.arena()) != nullptr && strict_) {
      throw Error(ErrorKind::SchemaChanged,
                  fmt::format("the type of column {} has changed", columns_[i].name));
    }
  }
}

void CopyParser::finish() {
  if (!batch_.empty()) {
    sink_(batch_);
    batch_.clear();
  }
}

}  // namespace rowtide::postgres
