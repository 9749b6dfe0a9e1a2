add_subdirectory(mongodb)
add_subdirectory(postgres)
add_subdirectory(sqlite)

rowtide_layer(connectors USES core LIBRARIES rowtide_mongodb rowtide_postgres rowtide_sqlite)
