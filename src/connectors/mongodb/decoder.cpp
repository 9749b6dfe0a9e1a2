#include "connectors/mongodb/decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mongodb/json.h"
#include "connectors/mongodb/values.h"
#include "core/convert.h"
#include "core/error.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t kMaxFields = 10'000;

bool is_native(const Column& column) {
  return column.definition == kNativeColumn;
}

// The cell that a Writer was given, if it made this value for a column of this type.
Cell written_cell(const Element& value, const Type& type, Arena& arena) {
  if (type.kind == Kind::Json && value && value.tag != Tag::Null) {
    thread_local std::string json;
    json.clear();
    append_extended_json(json, value.tag == Tag::Undefined ? Element{Tag::Null} : value);
    return Cell::of_bytes(Kind::Json, arena.copy(json));
  }
  Cell cell = native_cell(value, arena);
  if (cell.kind == type.kind || cell.is_null() || type.kind == Kind::Any ||
      type.kind == Kind::Native) {
    return cell;
  }
  cell = portable_cell(value, arena);
  convert(cell, type, arena);
  return cell;
}

// As written_cell(), but 1 and "1" stay the two keys that they are to the server.
Cell key_cell(const Element& value, const Type& type, Arena& arena) {
  const bool may_be_string = type.kind == Kind::Text || type.kind == Kind::Time ||
                             type.kind == Kind::Json || type.kind == Kind::Timestamp ||
                             type.kind == Kind::TimestampTz;
  const bool foreign = value.tag == Tag::String ? !may_be_string : type.kind == Kind::Text;
  return foreign ? native_cell(value, arena) : written_cell(value, type, arena);
}

}  // namespace

bool has_whole(const std::vector<Column>& columns) {
  return std::ranges::find(columns, Role::Whole, &Column::role) != columns.end();
}

Decoder::Decoder(Side side, const Table& table, const std::vector<Column>& columns, bool all_fields)
    : side_(side),
      table_name_(table.name.text()),
      native_(std::ranges::any_of(table.columns, is_native)),
      all_fields_(side == Side::Source && all_fields && !has_whole(table.columns)),
      blank_(columns.size()) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].role == Role::Whole) {
      wholes_.push_back(i);
      continue;
    }
    Slot& slot = slots_[add_slot(columns[i])];
    if (slot.cell == kNoCell) {
      slot.cell = i;
    } else {
      repeats_.emplace_back(i, slot.cell);
    }
    blank_[i].variant = slot.native ? kMissingField : 0;
  }
  for (const Column& column : table.columns) {
    Slot& slot = slots_[add_slot(column)];
    slot.ignored = slot.cell == kNoCell;
  }
  if (side == Side::Target && is_keyed_by_id(table)) {
    for (const std::string& name : table.key) {
      key_slots_.push_back(add_slot({.name = name}));
      slots_[key_slots_.back()].ignored = true;
    }
  }
}

std::size_t Decoder::add_slot(const Column& column) {
  const std::size_t number = index_.add(column.name);
  if (number == slots_.size()) {
    slots_.push_back({.column = column, .native = is_native(column), .is_id = column.name == kId});
  }
  return number;
}

std::size_t Decoder::add_field(std::string_view name) {
  if (slots_.size() >= kMaxFields) {
    throw Error(ErrorKind::Configuration,
                fmt::format("{} has more than 10,000 different top-level fields", table_name_),
                "Choose some with `columns`, or nest them under one field with `query`.");
  }
  const std::size_t number = add_slot({.name = std::string(name),
                                       .type = Type::of(Kind::Null),
                                       .definition = std::string(native_ ? kNativeColumn : "")});
  grow(slots_[number], Type::of(Kind::Null));
  return number;
}

void Decoder::decode(const Element& document, std::span<Cell> row, Arena& arena) {
  std::ranges::copy(blank_, row.begin());
  for (const Element& value : document) {
    std::size_t number = index_.find(value.name);
    if (number == FieldIndex::kUnknown && all_fields_) {
      number = add_field(value.name);
    }
    if (number == FieldIndex::kUnknown || slots_[number].ignored) {
      continue;
    }
    Slot& slot = slots_[number];
    const Cell cell = side_ == Side::Source ? source_cell(slot, value, arena)
                                            : written_cell(value, slot.column.type, arena);
    if (slot.cell != kNoCell) {
      row[slot.cell] = cell;
    }
  }
  if (!key_slots_.empty()) {
    read_key(document[kId], row, arena);
  }
  for (const std::size_t cell : wholes_) {
    row[cell] = Cell::of_bytes(Kind::Native, document.bytes);
  }
  for (const auto& [cell, original] : repeats_) {
    row[cell] = row[original];
  }
}

Cell Decoder::source_cell(Slot& slot, const Element& value, Arena& arena) {
  const Kind declared = slot.column.type.kind;
  Cell cell;
  if (slot.native) {
    cell = native_cell(value, arena);
  } else if (slot.is_id) {
    if (declared != Kind::Any && is_spelled_as_json(value)) {
      grow(slot, Type::of(Kind::Any));
    }
    cell = portable_id(value, declared == Kind::Any, arena);
  } else {
    cell = portable_cell(value, arena);
  }
  if (cell.kind != declared && !cell.is_null() && slot.column.type.kind != Kind::Any) {
    fit(slot, cell, arena);
  }
  return cell;
}

// A native column never converts, so that each value keeps its BSON type.
void Decoder::fit(Slot& slot, Cell& cell, Arena& arena) {
  const Type& type = slot.column.type;
  const std::uint32_t bit = 1U << static_cast<unsigned>(cell.kind);
  if ((slot.convertible & bit) == 0) {
    const Type seen = type_of_kind(cell.kind);
    const bool mixed = slot.native && type.kind != Kind::Null;
    const Type wider = mixed ? Type::of(Kind::Any) : widen(type, seen);
    if (!covers(type, wider)) {
      grow(slot, wider);
    }
    slot.convertible |= bit;
  }
  if (type.kind != Kind::Any && convert(cell, type, arena) != nullptr) {
    grow(slot, Type::of(Kind::Any));
  }
}

void Decoder::grow(Slot& slot, const Type& type) {
  slot.column.type = type;
  slot.grew = true;
  grew_ = true;
}

// `_id` is what identifies a document, and it holds the key exactly where a field may be cut. One
// that this key did not make comes back in a form that deletes it: see Layout::put_id.
void Decoder::read_key(const Element& id, std::span<Cell> row, Arena& arena) const {
  const auto set = [&](std::size_t part, const Element& value) {
    const Slot& slot = slots_[key_slots_[part]];
    if (slot.cell != kNoCell) {
      row[slot.cell] = key_cell(value, slot.column.type, arena);
    }
  };
  if (key_slots_.size() == 1) {
    set(0, id);
    return;
  }
  std::size_t part = 0;
  for (const Element& member : id) {
    if (part == key_slots_.size() || member.name != slots_[key_slots_[part]].column.name) {
      part = 0;
      break;
    }
    set(part++, member);
  }
  const std::size_t first = slots_[key_slots_[0]].cell;
  if (part != key_slots_.size() && first != kNoCell) {
    const std::string marked =
        std::string{static_cast<char>(Tag::Missing), static_cast<char>(id.tag)}.append(id.bytes);
    row[first] = Cell::of_bytes(Kind::Native, arena.copy(marked));
  }
}

std::vector<Column> Decoder::growth() const {
  std::vector<Column> columns;
  for (const Slot& slot : slots_) {
    if (slot.grew) {
      columns.push_back(slot.column);
    }
  }
  return columns;
}

}  // namespace rowtide::mongodb
