// odbc_fetch CONNECTION-STRING SELECT: fetches in arrays, keeps nothing, and prints the row count.
#include <sql.h>
#include <sqlext.h>

#include <cstdio>
#include <vector>

namespace {

constexpr SQLULEN kRows = 4096;
constexpr SQLLEN kTextBytes = 64;

struct Buffer {
  std::vector<char> data = std::vector<char>(kRows * kTextBytes);
  std::vector<SQLLEN> lengths = std::vector<SQLLEN>(kRows);
};

SQLSMALLINT c_type_of(SQLHSTMT statement, SQLUSMALLINT column) {
  SQLLEN type = 0;
  SQLColAttribute(statement, column, SQL_DESC_CONCISE_TYPE, nullptr, 0, nullptr, &type);
  if (type == SQL_SMALLINT || type == SQL_INTEGER || type == SQL_BIGINT) {
    return SQL_C_SBIGINT;
  }
  if (type == SQL_TYPE_DATE || type == SQL_TYPE_TIMESTAMP) {
    return SQL_C_TYPE_TIMESTAMP;
  }
  return type == SQL_FLOAT || type == SQL_DOUBLE ? SQL_C_DOUBLE : SQL_C_CHAR;
}

template <typename Number>
SQLPOINTER as_pointer(Number number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

int main(int count, char** arguments) {
  SQLHENV environment = nullptr;
  SQLHDBC connection = nullptr;
  SQLHSTMT statement = nullptr;
  SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &environment);
  SQLSetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, as_pointer(SQL_OV_ODBC3), 0);
  SQLAllocHandle(SQL_HANDLE_DBC, environment, &connection);
  if (count != 3 ||
      !SQL_SUCCEEDED(SQLDriverConnect(connection, nullptr, reinterpret_cast<SQLCHAR*>(arguments[1]),
                                      SQL_NTS, nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT))) {
    return 1;
  }
  SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement);
  SQLULEN fetched = 0;
  SQLSetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, as_pointer(kRows), 0);
  SQLSetStmtAttr(statement, SQL_ATTR_ROWS_FETCHED_PTR, &fetched, 0);
  SQLExecDirect(statement, reinterpret_cast<SQLCHAR*>(arguments[2]), SQL_NTS);
  SQLSMALLINT width = 0;
  SQLNumResultCols(statement, &width);
  std::vector<Buffer> buffers(width);
  SQLUSMALLINT column = 0;
  for (Buffer& buffer : buffers) {
    ++column;
    SQLBindCol(statement, column, c_type_of(statement, column), buffer.data.data(), kTextBytes,
               buffer.lengths.data());
  }
  SQLULEN rows = 0;
  while (SQL_SUCCEEDED(SQLFetch(statement))) {
    rows += fetched;
  }
  std::printf("%lu\n", rows);
}
