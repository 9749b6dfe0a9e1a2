find_package(rapidcheck REQUIRED)

rowtide_tests(unit rowtide_engine rapidcheck)
