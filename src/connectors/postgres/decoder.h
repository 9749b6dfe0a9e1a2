// From the binary or the text form of one column's values to cells. Both forms give the same cell.
#pragma once

#include <string>
#include <string_view>

#include "connectors/postgres/definition.h"
#include "core/batch.h"
#include "core/table.h"

namespace rowtide::postgres {

// A cell's bytes point into the form that was given or into `arena`: keep both alive. NULL is the
// caller's business. The text form is that of a session with Connection's settings, in UTC.
class Decoder {
 public:
  // `column` as TypeCatalog described it.
  explicit Decoder(const Column& column);

  // Only for a type whose TypeFacts::is_binary. A value of any other type may be given here in its
  // text form, which is how a binary COPY carries it after a cast to text.
  Cell from_binary(std::string_view bytes, Arena& arena) const;

  Cell from_text(std::string_view text, Arena& arena) const;

 private:
  Cell nested_as_json(std::string_view text, Arena& arena) const;

  Kind kind_;
  int bits_;
  Shape shape_;
  mutable std::string json_;  // Reused for each value.
};

}  // namespace rowtide::postgres
