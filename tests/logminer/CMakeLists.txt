find_package(SQLite3 REQUIRED)

rowtide_tests(logminer rowtide_engine rowtide_oracle rowtide_sqlite SQLite::SQLite3)
