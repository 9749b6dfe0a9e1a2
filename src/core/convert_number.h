// The numeric half of convert(). Each function returns null or why the value does not fit.
#pragma once

#include "core/batch.h"
#include "core/type.h"

namespace rowtide {

// Makes a Bool, Int, Float or Decimal of another of these, or of text, without rounding.
const char* convert_number(Cell& cell, Kind kind, Arena& arena);

const char* fit_float(const Cell& cell, const Type& type);

// Drops zeros beyond the type's scale.
const char* fit_decimal(Cell& cell, const Type& type);

}  // namespace rowtide
