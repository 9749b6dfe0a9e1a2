rowtide_tests(app rowtide_app GTest::gmock)
