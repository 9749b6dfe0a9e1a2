// Every failure is an Error. Its kind alone decides what the engine does next.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/table.h"

namespace rowtide {

enum class ErrorKind : std::uint8_t {
  Transient,      // Lost connection, deadlock, failover: retried with back-off.
  Configuration,  // The user must change something first: exit status 2.
  BadRow,         // The target refused a value: redone row by row to name or reject it.
  Conflict,       // A unique or foreign key on the target objected: redone in another order.
  SchemaChanged,  // A table or column is not as described: described again and retried.
  PositionLost,   // The log no longer reaches back to the position: healed by comparison.
  Fenced,         // Another run holds or has taken the pipeline: this one ends.
  Interrupted,    // The run was asked to stop.
  Failed,         // Anything else.
};

// `what()` names the cause and `hint()` the remedy. Neither holds a password or a row's value.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string hint = {})
      : std::runtime_error(message), kind_(kind), hint_(std::move(hint)) {}

  ErrorKind kind() const { return kind_; }
  const std::string& hint() const { return hint_; }

 private:
  ErrorKind kind_;
  std::string hint_;
};

// Thrown by a scan of a loose table that met a field or a value which its columns do not cover.
// The scan first reads on to its end, delivering nothing, so that one retry is enough.
class SchemaGrew : public Error {
 public:
  explicit SchemaGrew(std::vector<Column> columns)
      : Error(ErrorKind::SchemaChanged,
              "the source has fields or values that were not seen before"),
        columns_(std::move(columns)) {}

  // The new and the widened columns, at least.
  const std::vector<Column>& columns() const { return columns_; }

 private:
  std::vector<Column> columns_;
};

// Something that `check` reports, with the statement or setting that fixes it.
struct Problem {
  std::string table;  // TableName::text(), or empty if it concerns the whole endpoint.
  std::string message;
  std::string remedy;
  bool blocking = true;  // False for what is only worth knowing.
};

}  // namespace rowtide
