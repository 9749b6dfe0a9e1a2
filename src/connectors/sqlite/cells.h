// Between SQLite's five storage classes and Rowtide's cells. A "stored" cell is NULL, Int, Float,
// Text or Bytes.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <string>

#include "core/batch.h"
#include "core/table.h"

namespace rowtide::sqlite {

// Cell::variant of Bytes that SQLite holds as text, though they are not UTF-8.
inline constexpr std::uint8_t kBrokenText = 1;

// Its bytes last as long as `value` does.
Cell stored_cell(sqlite3_value* value);

// Reads the stored cells of one column as values of its type.
class Decoder {
 public:
  explicit Decoder(const Column& column);

  // False, leaving the cell alone, if it is no value of the type. New bytes go into `arena`.
  bool decode(Cell& cell, Arena& arena) const {
    const bool plain = cell.kind == type_.kind || cell.is_null() || type_.kind == Kind::Any;
    return plain || interpret(cell, arena);
  }

  // The type that would read `stored` on its own, staying close to this one.
  Type type_for(const Cell& stored) const;

  // Widens the type to read `stored` too.
  void grow(const Cell& stored);

  const Type& type() const { return type_; }

 private:
  bool interpret(Cell& cell, Arena& arena) const;
  bool interpret_moment(Cell& cell, Arena& arena) const;

  Type type_;
  bool as_stored_;
  bool numbers_as_text_;
};

// Gives the stored form of one column's cells.
class Encoder {
 public:
  explicit Encoder(const Type& type);

  Cell encode(const Cell& cell, Arena& arena);

 private:
  bool numbers_as_text_;
  std::string text_;
};

}  // namespace rowtide::sqlite
