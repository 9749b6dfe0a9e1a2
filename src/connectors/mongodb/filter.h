// The conditions of a Scan as MongoDB filters and expressions.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mongodb/bson.h"
#include "connectors/mongodb/decoder.h"
#include "core/reader.h"

namespace rowtide::mongodb {

// The user's `where` and `query`; empty text gives an empty one. Both throw Configuration.
Bson parse_filter(const Table& table, const std::string& where);
Bson parse_pipeline(const Table& table);

// The table's query, then the user's filter.
Bson selection(const Table& table, const std::string& where);

// A `$match` stage; missing for a filter that takes everything.
Bson match(const Bson& filter);

// MongoDB compares a bound only with values of its own class: numbers, dates, strings and so on.
// A Scale is the fields of a Window, with the class of values that count.
class Scale {
 public:
  Scale(Side side, const Table& table, const Window& window);

  // The documents in the window.
  Bson filter() const;

  // An expression for a document's value on the scale, or null.
  Bson value() const;

  // The field that `value()` reads, if an index on it can give the order; else empty.
  std::string sort_field() const;

  // An expression that compares `value()` in the variable `$$value` with a bound.
  static Bson compare(const char* operation, const Cell& bound);

 private:
  Bson read(const std::string& name) const;
  Bson test(const std::string& name, const char* operation, const Cell& bound) const;
  Bson off_scale(const std::string& name) const;
  Bson in_bounds() const;
  bool is_direct(const std::string& name) const { return is_plain_name(name) && !text_times_; }

  Window window_;
  Kind kind_ = Kind::Null;
  bool text_times_ = false;
};

// Filters that together match each row of `keys`, in order. Those of a composite key, or of one
// with an awkward name, may match other rows too, unless `exact`.
struct KeyFilters {
  struct Part {
    Bson filter;
    std::size_t begin = 0;  // The rows of `keys` that it is for.
    std::size_t end = 0;
  };

  std::vector<Part> parts;
  bool exact = true;
};
KeyFilters key_filters(Side side, const Table& table, const Batch& keys);

}  // namespace rowtide::mongodb
