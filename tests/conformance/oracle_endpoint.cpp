// Oracle, or its stand-in: a user of its own, who has the administrator's password.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <regex>
#include <sstream>

#include "connectors/oracle/settings.h"
#include "core/text.h"
#include "tests/conformance/endpoint.h"

namespace rowtide::conformance {
namespace {

class Oracle final : public Endpoint {
 public:
  Oracle(std::string server, bool is_stand_in)
      : server_(std::move(server)), is_stand_in_(is_stand_in) {
    run(server_, fmt::format("CREATE USER {0} IDENTIFIED BY \"{1}\";"
                             "GRANT CREATE SESSION, CREATE TABLE, UNLIMITED TABLESPACE TO {0};"
                             "GRANT EXECUTE ON SYS.DBMS_LOCK TO {0};"
                             "GRANT SELECT ON SYS.GV_$TRANSACTION TO {0}",
                             user_, Url(server_).address().password));
  }

  ~Oracle() override {
    try {
      run(server_, "DROP USER " + user_ + " CASCADE");
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }

  std::string url() const override {
    return "oracle://" + user_ + server_.substr(server_.find(':', server_.find("//")));
  }

  Quirks quirks() const override {
    return {.id_below_three = spell(Quirks().id_below_three),
            .quotes_in_names = false,
            .swaps_unique_values = !is_stand_in_};
  }

  // The tests' names are in lower case, which Oracle keeps only in quotes.
  std::string spell(const std::string& sql) const override {
    static const std::regex kName(R"(\b(t[0-9a-f]{8}\w*|id|v|note|own|big)\b)");
    static const std::regex kBigInt("BIGINT");
    static const std::regex kText("VARCHAR");
    const std::string quoted = std::regex_replace(sql, kName, "\"$1\"");
    return std::regex_replace(std::regex_replace(quoted, kBigInt, "NUMBER(19)"), kText, "VARCHAR2");
  }

  void execute(const std::string& statements) override { run(url(), spell(statements)); }

 private:
  static void run(const std::string& url, const std::string& statements) {
    odbc::Connection connection(oracle::settings_for(Url(url)));
    std::istringstream lines(statements);
    for (std::string statement; std::getline(lines, statement, ';');) {
      connection.execute(statement);
    }
  }

  std::string server_;
  bool is_stand_in_;
  std::string user_ = "CONFORMANCE_" + upper(random_hex(8));
};

}  // namespace

std::unique_ptr<Endpoint> make_oracle() {
  const char* real = std::getenv("ROWTIDE_TEST_ORACLE");
  const char* server = real == nullptr ? std::getenv("ROWTIDE_TEST_ORACLE_STANDIN") : real;
  return server == nullptr ? nullptr : std::make_unique<Oracle>(server, real == nullptr);
}

}  // namespace rowtide::conformance
