// The messages of PostgreSQL's pgoutput plugin (protocol version 1), and log positions. Parsing
// borrows from the message, checks every length, and throws Failed on a message that is malformed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/wire.h"

namespace rowtide::postgres {

// A byte offset in the write-ahead log, written as 16/B374D848.
using Lsn = std::uint64_t;

std::optional<Lsn> parse_lsn(std::string_view text);
void write_lsn(std::string& out, Lsn lsn);  // Replaces what `out` holds.
std::string lsn_text(Lsn lsn);

// Takes big-endian fields off the front of a message.
class MessageFields {
 public:
  explicit MessageFields(std::string_view message) : rest_(message) {}

  std::string_view bytes(std::size_t size) {
    if (size > rest_.size()) {
      throw_malformed();
    }
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Integer>
  Integer number() {
    return load<Integer>(bytes(sizeof(Integer)).data());
  }

  char letter() { return bytes(1).front(); }
  std::int64_t micros();  // Since 1970.
  std::string_view c_string();
  std::string_view rest() const { return rest_; }

  [[noreturn]] static void throw_malformed();

 private:
  std::string_view rest_;
};

struct BeginMessage {
  Lsn commit_start = 0;
  std::int64_t micros = 0;  // Of the commit, since 1970.
  std::uint32_t xid = 0;
};

struct CommitMessage {
  Lsn end = 0;
  std::int64_t micros = 0;  // Since 1970.
};

struct LoggedColumn {
  std::string name;
  std::uint32_t type = 0;
  std::int32_t modifier = -1;
  bool in_identity = false;

  bool operator==(const LoggedColumn&) const = default;
};

// A table as it was when the rows that follow were written.
struct RelationMessage {
  std::uint32_t oid = 0;
  std::string schema;
  std::string name;
  std::vector<LoggedColumn> columns;

  bool operator==(const RelationMessage&) const = default;
};

struct LoggedValue {
  enum class Form : char { Null = 'n', Unchanged = 'u', Text = 't', Binary = 'b' };

  Form form = Form::Null;
  std::string_view bytes;

  bool is_given() const { return form == Form::Text || form == Form::Binary; }
};

using Tuple = std::vector<LoggedValue>;

// An insert, update or delete. A tuple that the message lacks is empty.
struct RowMessage {
  std::uint32_t relation = 0;
  Tuple before;  // Columns outside the replica identity read as NULL.
  Tuple after;
};

// Each takes what follows the message's first letter.
BeginMessage parse_begin(MessageFields fields);
CommitMessage parse_commit(MessageFields fields);
RelationMessage parse_relation(MessageFields fields);
std::vector<std::uint32_t> parse_truncate(MessageFields fields);
void parse_row(MessageFields fields, RowMessage& row);  // Reuses the memory of `row`.

}  // namespace rowtide::postgres
