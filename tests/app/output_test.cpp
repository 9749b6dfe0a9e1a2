#include "app/output.h"

#include <gtest/gtest.h>

#include "app/progress.h"
#include "core/printable.h"

namespace rowtide::app {
namespace {

Outcome sync_failing_with(const std::vector<ErrorKind>& kinds) {
  SyncReport report;
  for (const ErrorKind kind : kinds) {
    report.tables.push_back({.name = "t", .error = Error(kind, "no")});
  }
  return {.report = report};
}

TEST(Summary, LinesUpItsColumns) {
  EXPECT_EQ(table_lines({{"orders", Mode::Cursor, {1204, 1198, 3}, 0.09},
                         {"länder", Mode::Full, {249}, 0.01, "", {"no column updated_at"}}}),
            "orders   cursor   1,204 read   1,198 written   3 deleted   0.09 s\n"
            "länder   full       249 read       0 written   0 deleted   0.01 s   no column "
            "updated_at\n");
}

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("é\x1b[2J\r\u009b\u202e\xff\n東"), "é\\x1b[2J\\x0d\\x9b\\u202e\\xff 東");
}

TEST(ExitStatus, IsTwoOnlyIfConfigurationIsTheWholeCause) {
  EXPECT_EQ(exit_status(sync_failing_with({})), 0);
  EXPECT_EQ(exit_status(sync_failing_with({ErrorKind::Configuration})), 2);
  EXPECT_EQ(exit_status(sync_failing_with({ErrorKind::Configuration, ErrorKind::BadRow})), 1);
}

TEST(ExitStatus, ASignalIsTheProperEndOnlyOfFollowing) {
  EXPECT_EQ(exit_status({.report = SyncReport{.interrupted = true}}), 1);
  EXPECT_EQ(exit_status({.report = SyncReport{.interrupted = true}, .followed = true}), 0);
}

TEST(ExitStatus, DifferencesCountUntilRepaired) {
  EXPECT_EQ(exit_status({.report = VerifyReport{{{.missing = 1}}}}), 3);
  EXPECT_EQ(exit_status({.report = VerifyReport{{{.missing = 1, .repaired = true}}}}), 0);
}

TEST(ProgressLine, PromisesNoEndOncePastItsEstimate) {
  EXPECT_EQ(progress_line("t", {500, 1000, 5}, true),
            "t  [########        ]  50%  500 rows  5 rows/s  1 min 40 s left");
  EXPECT_EQ(progress_line("t", {1500, 1000, 5}, true), "t  1,500 rows  5 rows/s");
}

}  // namespace
}  // namespace rowtide::app
