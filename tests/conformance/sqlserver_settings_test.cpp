// Microsoft's driver cannot be installed for the tests, so this checks what it would be given.
#include <gtest/gtest.h>

#include "connectors/sqlserver/settings.h"

namespace rowtide::sqlserver {
namespace {

std::string for_microsoft(const std::string& url) {
  return settings_for(Url(url + "Driver=msodbcsql"), "app").connection_string;
}

TEST(SqlServerSettings, EncryptAndVerifyUnlessTheUrlSaysOtherwise) {
  EXPECT_EQ(for_microsoft("mssql://me:a%7D%3BEncrypt=no@db/shop?"),
            "Driver={msodbcsql};Server=tcp:db,1433;Encrypt=yes;TrustServerCertificate=no;"
            "ConnectRetryCount=0;Database=shop;UID=me;PWD={a}};Encrypt=no};APP=app;");
  EXPECT_EQ(for_microsoft("mssql://db/shop?instance=B&encrypt=strict&Authentication=x&"),
            "Driver={msodbcsql};Server=tcp:db\\B;Encrypt=strict;TrustServerCertificate=no;"
            "ConnectRetryCount=0;Database=shop;APP=app;Authentication=x;");
  EXPECT_THROW(for_microsoft("mssql://db/shop?Encrypt=maybe&"), Error);
}

}  // namespace
}  // namespace rowtide::sqlserver
