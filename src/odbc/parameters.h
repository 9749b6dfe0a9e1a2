// A prepared statement that runs once for each row of a batch, with the rows bound as arrays.
//
// Booleans, integers, floats and bytes are bound as they are. Everything else is bound as Unicode
// text in the form of append_text(), with as many digits of a second as the column's type has.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/table.h"
#include "odbc/statement.h"

namespace rowtide::odbc {

// With Settings::utf8, longer text and bytes are bound as ODBC's long types. These are Oracle's
// limits for a VARCHAR2 and a RAW.
inline constexpr std::size_t kShortUtf8Bytes = 4000;
inline constexpr std::size_t kShortRawBytes = 2000;

class ArrayStatement {
 public:
  // `text` has one ? for each of `columns`, in their order.
  ArrayStatement(Connection& connection, const std::string& text,
                 const std::vector<Column>& columns);

  // One execution for every few megabytes. Throws if any row fails; those after it may have run.
  void execute(const Batch& rows);

 private:
  struct Parameter {
    Type type;
    std::size_t width = 0;
    std::vector<std::int64_t> data;  // Of this type for its alignment.
    std::vector<long> lengths;
  };

  std::size_t measure(const Batch& rows, std::size_t first);
  long encode(const Parameter& parameter, const Cell& cell, char* slot);
  void bind(std::size_t index, const Batch& rows, std::size_t first, std::size_t count);

  Statement statement_;
  std::vector<Parameter> parameters_;
  std::vector<unsigned short> statuses_;
  std::string text_;
};

}  // namespace rowtide::odbc
