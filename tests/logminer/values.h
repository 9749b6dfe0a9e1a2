// Values as a copy must give them and as the redo spells them, both made from the same numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "core/cell.h"
#include "core/table.h"

namespace rowtide::logminer {

struct Dice {
  explicit Dice(std::uint64_t seed) : engine(seed) {}
  std::int64_t below(std::uint64_t count) { return static_cast<std::int64_t>(engine() % count); }
  bool one_in(std::uint64_t count) { return below(count) == 0; }

  template <typename List>
  auto& among(List& list) {
    return *std::next(list.begin(), below(list.size()));
  }

  std::mt19937_64 engine;
};

struct Datum {
  Value value;
  std::string redo = "NULL";
};
using Data = std::vector<Datum>;

// Takes the types that random_datum() knows.
Column column(const std::string& name, const std::string& native);

Datum integer(std::int64_t number);
Datum text(const std::string& value);
Datum national(const std::string& value);
Datum random_datum(const Column& column, Dice& dice);

// For comparing and printing.
std::string spelled(const Cell& cell);

}  // namespace rowtide::logminer
