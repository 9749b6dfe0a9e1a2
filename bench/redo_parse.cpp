// redo_parse COUNT: parses and decodes that many statements of Oracle's redo, on one core.
// Prints the sum of their ids, their bytes, and the allocations made after a first pass.
#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "connectors/oracle/redo_value.h"

namespace {

using rowtide::Kind;
using rowtide::Type;
using rowtide::oracle::RedoStatement;

constexpr std::size_t kDistinct = 10'000;
std::size_t allocations = 0;

// Six updates, three inserts and a delete in ten, with all columns logged.
std::string statement(std::size_t id) {
  const std::string time =
      fmt::format("TO_TIMESTAMP(' 2024-03-05 14:07:{:02}.123456000')", id % 60);
  const std::string where = fmt::format(
      R"( where "ID" = '{}' and "CUSTOMER" = '4711' and "STATUS" = 'open' and "TOTAL" = '129.95')"
      R"( and "NOTE" = 'leave it at O''Hara''s door' and "UPDATED_AT" = {};)",
      id, time);
  if (id % 10 < 6) {
    return fmt::format(R"(update "APP"."ORDERS" set "STATUS" = 'paid', "UPDATED_AT" = {}{})", time,
                       where);
  }
  if (id % 10 < 9) {
    return fmt::format(
        R"(insert into "APP"."ORDERS"("ID","CUSTOMER","STATUS","TOTAL","NOTE","UPDATED_AT"))"
        R"( values ('{}','4711','open','129.95',NULL,{});)",
        id, time);
  }
  return R"(delete from "APP"."ORDERS")" + where;
}

const Type& type_of(std::string_view column) {
  static const std::array kTypes{Type::of(Kind::Int), Type::of(Kind::Decimal),
                                 Type::of(Kind::Timestamp), Type::of(Kind::Text)};
  const char initial = column[0];
  return kTypes[initial == 'I' || initial == 'C' ? 0 : initial == 'T' ? 1 : initial == 'U' ? 2 : 3];
}

// The row's id, or -1 if anything is not understood.
std::int64_t decode(const std::string& text, RedoStatement& parsed, rowtide::Arena& arena) {
  arena.clear();
  std::int64_t id = -1;
  if (!parse_redo(text, parsed)) {
    return -1;
  }
  for (const auto* terms : {&parsed.values, &parsed.where}) {
    for (const auto& term : *terms) {
      const rowtide::Cell cell = decode_redo(term.value, type_of(term.column), {}, arena);
      if (cell.is_absent()) {
        return -1;
      }
      id = term.column == "ID" ? cell.integer : id;
    }
  }
  return id;
}

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

int main(int count, char** arguments) {
  const std::size_t wanted = count == 2 ? std::strtoul(arguments[1], nullptr, 10) : 0;
  std::vector<std::string> statements;
  RedoStatement parsed;
  rowtide::Arena arena;
  for (std::size_t id = 0; id < kDistinct; ++id) {
    decode(statements.emplace_back(statement(id)), parsed, arena);
  }
  allocations = 0;
  std::int64_t sum = 0;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < wanted; ++i) {
    sum += decode(statements[i % kDistinct], parsed, arena);
    bytes += statements[i % kDistinct].size();
  }
  fmt::print("{} {} {}\n", sum, bytes, allocations);
}
