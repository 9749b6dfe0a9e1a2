// Fetching a result in arrays, as cells.
//
// How a value travels depends on the type that the driver reports: integers, floats and bytes go as
// they are, and everything else as text, which is exact for decimals and fractions of a second.
// Long values are fetched in pieces. Where a driver cannot do that within an array, a result that
// may hold one is fetched row by row, which costs calls but no round trips.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/table.h"
#include "odbc/statement.h"

namespace rowtide::odbc {

class Rows {
 public:
  // What becomes of a value that does not convert to its column's kind.
  enum class Misfits : std::uint8_t { Fail, Keep };

  // Reads the statement's next result that has columns, of which it takes one for each of
  // `columns`. Both must outlive this object.
  Rows(Statement& statement, const std::vector<Column>& columns, Misfits misfits = Misfits::Fail);
  ~Rows();
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  // Adds the next row to `batch`. False at the end.
  bool read(Batch& batch);

 private:
  struct Field {
    const Column* column = nullptr;
    unsigned short number = 0;
    short c_type = 0;
    std::size_t width = 0;  // Of each slot in `data`, with the terminator.
    bool is_long = false;   // A value may not fit its slot.
    bool bound = true;
    std::unique_ptr<char[]> data;  // NOLINT(*-avoid-c-arrays): left uninitialised
    std::vector<long> lengths;
  };

  Field field_for(const Column& column, const ResultColumn& described) const;
  void bind();
  bool fetch();
  Cell read_cell(Field& field, Arena& arena);
  bool read_in_pieces(const Field& field);
  Cell decode(const Field& field, std::string_view bytes, Arena& arena) const;

  Statement& statement_;
  Misfits misfits_;
  std::vector<Field> fields_;
  bool pieces_in_arrays_ = false;
  std::size_t capacity_ = 1;  // Rows that the fields have room for.
  std::size_t asked_ = 1;     // Rows that a fetch asks for.
  unsigned long fetched_ = 0;
  std::size_t row_ = 0;
  std::size_t long_bytes_ = 0;  // Read in pieces since the last fetch.
  std::vector<unsigned short> statuses_;
  std::string whole_;
};

// All rows of the statement's next result that has columns.
std::vector<sql::TextRow> read_as_text(Statement& statement);

}  // namespace rowtide::odbc
