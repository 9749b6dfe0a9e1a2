#include "connectors/mongodb/layout.h"

#include <bson/bson.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/mongodb/decoder.h"
#include "connectors/mongodb/values.h"
#include "core/error.h"

namespace rowtide::mongodb {
namespace {

void put_field(Buffer& out, const Column& column, const Cell& cell) {
  const std::size_t tag = out.member(column.name);
  out.patch(tag, put_cell(out, cell, column.type.bits));
}

}  // namespace

Layout::Layout(Table table) : table_(std::move(table)) {
  if (is_keyed_by_id(table_)) {
    key_ = table_.key_indexes();
  }
  for (std::size_t i = 0; i < table_.columns.size(); ++i) {
    const Column& column = table_.columns[i];
    if (column.name.find('\0') != std::string::npos ||
        (column.name == kId && key_ != std::vector{i})) {
      throw Error(ErrorKind::Configuration,
                  fmt::format("{}: MongoDB cannot have a field named {} here", table_.name.text(),
                              column.name.c_str()),
                  "Give the column another name with `rename`.");
    }
    if (column.role == Role::Whole) {
      whole_ = i;
    } else if (column.name != kId) {
      fields_.push_back(i);
    }
    if (column.role == Role::Sequence && table_.history) {
      sequence_ = i;
    }
  }
}

bool Layout::serves(const Table& other) const {
  const auto alike = [](const Column& a, const Column& b) {
    return a.name == b.name && a.role == b.role && a.type == b.type;
  };
  return table_.name == other.name && table_.key == other.key && table_.history == other.history &&
         table_.writer_id == other.writer_id &&
         std::ranges::equal(table_.columns, other.columns, alike);
}

Tag Layout::put_key(Buffer& out, Row row) const {
  const Cell& first = row[key_[0]];
  if (key_.size() == 1) {
    return put_cell(out, first, table_.columns[key_[0]].type.bits);
  }
  // An `_id` of another shape, as a Decoder read it from somebody else's document.
  if (first.kind == Kind::Native && static_cast<Tag>(first.data[0]) == Tag::Missing) {
    out.append(first.bytes().substr(2));
    return static_cast<Tag>(first.data[1]);
  }
  const std::size_t opened = out.open();
  for (const std::size_t i : key_) {
    put_field(out, table_.columns[i], row[i]);
  }
  out.close(opened);
  return Tag::Document;
}

Tag Layout::put_id(Buffer& out, Row row) const {
  if (!key_.empty()) {
    return put_key(out, row);
  }
  if (!sequence_) {
    bson_oid_t id;
    bson_oid_init(&id, nullptr);
    out.put(id);
    return Tag::ObjectId;
  }
  const std::size_t opened = out.open();
  out.member("writer", Tag::String);
  out.string(table_.writer_id);
  out.member("seq", Tag::Int64);
  out.put(row[*sequence_].integer);
  out.close(opened);
  return Tag::Document;
}

void Layout::put_document(Buffer& out, Row row) const {
  if (whole_) {
    out.append(row[*whole_].bytes());
    return;
  }
  const std::size_t opened = out.open();
  const std::size_t id = out.member(kId);
  out.patch(id, put_id(out, row));
  for (const std::size_t i : fields_) {
    // `_id` holds such a key exactly, so its field can be a date.
    if (is_finer_than_millis(row[i]) && !key_.empty()) {
      put_field(out, table_.columns[i], instant_of_millis(millis_of(row[i])));
    } else if (!is_missing(row[i])) {
      put_field(out, table_.columns[i], row[i]);
    }
  }
  out.close(opened);
  if (out.size() - opened > kMaxDocumentBytes) {
    throw Error(ErrorKind::BadRow, "the row's document would exceed MongoDB's limit of 16 MB",
                "Leave the large column out with `exclude`.");
  }
}

}  // namespace rowtide::mongodb
