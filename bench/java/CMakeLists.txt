if(NOT TARGET tickline_java)
    return()
endif()

add_library(java_floor MODULE floor.c)
target_compile_definitions(java_floor PRIVATE _GNU_SOURCE)
target_link_libraries(java_floor PRIVATE tickline_jni)
set_target_properties(java_floor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
tickline_java_program(java_events ${CMAKE_CURRENT_BINARY_DIR}/classes ${CMAKE_CURRENT_SOURCE_DIR}/Events.java)
add_dependencies(java_events java_floor)

# A launcher, so that the benchmark is run as the C ones are: java/events CASE 1|2
get_target_property(jar tickline_java JAR_FILE)
file(GENERATE OUTPUT events CONTENT
"#!/bin/sh
exec '${Java_JAVA_EXECUTABLE}' --enable-native-access=ALL-UNNAMED -cp '${jar}:${CMAKE_CURRENT_BINARY_DIR}/classes' \\
    -Dfloor='$<TARGET_FILE:java_floor>' Events \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE)
