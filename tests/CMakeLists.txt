find_package(GTest REQUIRED)

# Tests compile in a fraction of the time without optimisation.
add_compile_options(-O0)

# rowtide_tests(NAME library...) builds the current folder as NAME_tests, for `make test` to run.
function(rowtide_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_tests PRIVATE GTest::gtest_main ${ARGN})
  add_dependencies(tests ${name}_tests)
endfunction()

add_custom_target(tests)
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
