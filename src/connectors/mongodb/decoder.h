// From documents to rows. A cell's bytes lie in the document or in the arena.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "connectors/mongodb/bson.h"
#include "connectors/mongodb/field_index.h"
#include "core/batch.h"
#include "core/table.h"

namespace rowtide::mongodb {

// Whose documents these are: an application's, or those that a Writer made from rows.
enum class Side : std::uint8_t { Source, Target };

// True if a Writer makes each document's `_id` from this table's key.
inline bool is_keyed_by_id(const Table& table) {
  return !table.key.empty() && !table.history;
}

// True if one of the columns is the whole document.
bool has_whole(const std::vector<Column>& columns);

class Decoder {
 public:
  // Rows have `columns`. On a source, a value that its column does not cover is growth; with
  // `all_fields`, so is a field that the table lacks.
  Decoder(Side side, const Table& table, const std::vector<Column>& columns, bool all_fields);

  // Sets every cell. Fields that the document lacks are NULL.
  void decode(const Element& document, std::span<Cell> row, Arena& arena);

  bool grew() const { return grew_; }

  // The new and the widened columns.
  std::vector<Column> growth() const;

 private:
  static constexpr std::size_t kNoCell = static_cast<std::size_t>(-1);

  struct Slot {
    Column column;
    std::size_t cell = kNoCell;
    bool native = false;
    bool is_id = false;
    bool ignored = false;
    bool grew = false;
    std::uint32_t convertible = 0;  // A bit for each other Kind that the column is known to cover.
  };

  std::size_t add_slot(const Column& column);
  std::size_t add_field(std::string_view name);
  Cell source_cell(Slot& slot, const Element& value, Arena& arena);
  void fit(Slot& slot, Cell& cell, Arena& arena);
  void grow(Slot& slot, const Type& type);
  void read_key(const Element& id, std::span<Cell> row, Arena& arena) const;

  Side side_;
  std::string table_name_;
  bool native_;
  bool all_fields_;
  bool grew_ = false;
  FieldIndex index_;
  std::vector<Slot> slots_;
  std::vector<Cell> blank_;
  std::vector<std::size_t> wholes_;
  std::vector<std::pair<std::size_t, std::size_t>> repeats_;  // A cell, and the one it repeats.
  std::vector<std::size_t> key_slots_;                        // Those that are read from `_id`.
};

}  // namespace rowtide::mongodb
