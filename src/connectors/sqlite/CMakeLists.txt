find_package(SQLite3 REQUIRED)

rowtide_layer(sqlite USES sql LIBRARIES SQLite::SQLite3)
