rowtide_layer(core)
target_link_libraries(rowtide_core PUBLIC fmt::fmt Threads::Threads)
