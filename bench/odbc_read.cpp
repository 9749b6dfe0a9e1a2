// odbc_read URL TABLE: has Rowtide's odbc: source read the table, and prints the row count.
#include <cstdio>

#include "connectors/odbc/odbc.h"

int main(int count, char** arguments) try {
  if (count != 3) {
    return 2;
  }
  const auto source = rowtide::any_odbc::open_source(rowtide::Url(arguments[1]));
  const auto table = source->describe({{{source->info().default_schema, arguments[2]}}}).at(0);
  if (!table) {
    return 2;
  }
  std::size_t rows = 0;
  source->open_reader()->scan({&*table, table->columns},
                              [&](const rowtide::Batch& batch) { rows += batch.rows(); });
  std::printf("%zu\n", rows);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
