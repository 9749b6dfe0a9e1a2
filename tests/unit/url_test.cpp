#include "core/url.h"

#include <gtest/gtest.h>

#include "core/error.h"
#include "core/log.h"
#include "core/secrets.h"

namespace rowtide {
namespace {

std::string refusal(const std::string& text) {
  try {
    return "accepted as " + Url(text).safe_text();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::Configuration);
    return error.what() + (": " + error.hint());
  }
}

TEST(Url, GivesItsParts) {
  const Url url("MongoDB://app:Hq4%40v@a:1,[::1]:2/my%20shop?replicaSet=r%2F1&w=1");
  EXPECT_EQ(url.scheme(), "mongodb");
  EXPECT_EQ(url.path(), "my shop");
  EXPECT_EQ(url.option("replicaset"), "r/1");
  EXPECT_EQ(url.option("slot"), std::nullopt);
  EXPECT_EQ(url.safe_text(), "mongodb://app@a:1,[::1]:2/my%20shop?replicaSet=r%2F1&w=1");
  EXPECT_EQ(url.without_option("replicaSet").text(),
            "mongodb://app:Hq4%40v@a:1,[::1]:2/my%20shop?w=1");
  EXPECT_EQ(Url("postgres:///shop?host=/run/postgresql").path(), "shop");
}

TEST(Url, TakesAFilesPathAsItStands) {
  EXPECT_EQ(Url("sqlite:/data/a@b:c%20?.db").path(), "/data/a@b:c%20?.db");
  EXPECT_EQ(Url("sqlite:///shop.db").path(), "shop.db");
  EXPECT_EQ(Url("sqlite:////data/shop.db?mode=ro").path(), "/data/shop.db");
}

TEST(Url, EncodesARawPasswordForTheDriver) {
  const Url url("postgres://app:Zk@9:#%zz@db/shop");
  EXPECT_EQ(url.text(), "postgres://app:Zk%409%3A%23%25zz@db/shop");
  EXPECT_EQ(url.safe_text(), "postgres://app@db/shop");
  EXPECT_EQ(scrub("Zk@9:#%zz in " + url.text()), "*** in postgres://app:***@db/shop");
}

TEST(Url, RefusesAPasswordWithNoClearEndWithoutQuotingIt) {
  for (const char* text : {"postgres://app:Can/ary@db/shop", "postgres://app:12/Canary@db",
                           "postgres://app:C@n?a=ry@db", "postgres://db/shop?password=Can&ary"}) {
    EXPECT_NE(refusal(text).find("%2F"), std::string::npos) << text;
    EXPECT_EQ(refusal(text).find("ary"), std::string::npos) << text;
  }
  for (const char* text : {"postgres://app:Canary/shop", "postgres:/app:Canary@db", "app:Canary@db",
                           "host=db password=Canary", "://app:Canary@db"}) {
    EXPECT_NE(refusal(text).find("postgres://user:"), std::string::npos) << text;
    EXPECT_EQ(refusal(text).find("Canary"), std::string::npos) << text;
  }
}

TEST(Url, HidesSecretOptions) {
  const Url url(
      "mongodb://db/?sslpassword=Marker1&tls=true&tlsCertificateKeyFilePassword=Marker%232"
      "&authMechanismProperties=K:Marker3&client_secret=Marker4&AccessToken=Marker5");
  EXPECT_EQ(url.safe_text(), "mongodb://db/?tls=true");
  EXPECT_EQ(scrub(url.text() + " Marker#2").find("Marker"), std::string::npos);
}

TEST(Url, SuggestsSqliteForABarePath) {
  EXPECT_NE(refusal("shop.db").find("sqlite:shop.db"), std::string::npos);
}

TEST(Scrub, HidesAShortSecretOnlyAsAWord) {
  register_secret("tab");
  register_secret("");
  EXPECT_EQ(scrub("table u:tab@h stab tab"), "table u:***@h stab ***");
}

TEST(Scrub, LeavesNothingOfSecretsThatOverlap) {
  register_secret("first-shared");
  register_secret("shared-second");
  EXPECT_EQ(scrub("xfirst-shared-secondx"), "x***x");
}

TEST(Log, WritesScrubbedLinesAtOrAboveItsLevel) {
  register_secret("LoggedSecret");
  testing::internal::CaptureStderr();
  log::info("quiet");
  log::warn("refused {}", "LoggedSecret");
  const std::string output = testing::internal::GetCapturedStderr();
  EXPECT_EQ(output.substr(output.find(' ')), " warning: refused ***\n");
}

TEST(Url, AConnectionStringKeepsItsTextAndHidesItsSecrets) {
  const Url url(
      "ODBC:Driver={A;b}; pwd = {x}};y@z?} ;Database=/tmp/a.db;pqopt={password=tangerine}");

  EXPECT_EQ(url.text().substr(5, 35), "Driver={A;b}; pwd = {x}};y@z?} ;Dat");
  EXPECT_EQ(url.safe_text(), "odbc:Driver={A;b};Database=/tmp/a.db");
  EXPECT_EQ(url.option("PWD"), "x};y@z?");
  EXPECT_EQ(url.path(), "a.db");
  EXPECT_EQ(scrub("x};y@z? and x}};y@z?"), "*** and ***");
  for (const char* wrong : {"odbc:PWD={open", "odbc:PWD={a}b", "odbc:PWD=cut;short"}) {
    EXPECT_THROW(Url{wrong}, Error) << wrong;
  }
}

}  // namespace
}  // namespace rowtide
