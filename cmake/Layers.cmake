# rowtide_layer(NAME [USES layer...] [LIBRARIES library...] [EXCLUDE file...])
#
# Builds the sources of the current folder as rowtide_NAME. The layer's include path holds only its
# own folder and those of the layers it uses, so an include against the grain does not compile.
function(rowtide_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES;EXCLUDE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.h)
  list(REMOVE_ITEM sources "" ${ARG_EXCLUDE})
  add_library(rowtide_${name} STATIC ${sources})
  set_target_properties(rowtide_${name} PROPERTIES LINKER_LANGUAGE CXX)

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(rowtide_${name} PUBLIC ${root})

  list(TRANSFORM ARG_USES PREPEND rowtide_)
  target_link_libraries(rowtide_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LIBRARIES})
endfunction()
