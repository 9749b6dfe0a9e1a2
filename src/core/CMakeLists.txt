find_package(FastFloat REQUIRED)
find_package(simdjson REQUIRED)
find_library(CCTZ cctz REQUIRED)

rowtide_layer(core LIBRARIES FastFloat::fast_float simdjson::simdjson ${CCTZ})
target_link_libraries(rowtide_core PUBLIC fmt::fmt Threads::Threads)
