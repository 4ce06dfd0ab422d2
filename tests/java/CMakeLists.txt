set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
file(GLOB scenes CONFIGURE_DEPENDS *.java)
tickline_java_program(java_scenes ${classes} ${scenes} ${PROJECT_SOURCE_DIR}/examples/java/Game.java)

add_library(java_guest MODULE guest.c)
target_link_libraries(java_guest PRIVATE tickline::static tickline_jni)

# Virtual threads need a later Java than the binding does.
if(Java_VERSION_MAJOR GREATER_EQUAL 21)
    set(TICKLINE_JAVA_21 ${Java_JAVA_EXECUTABLE})
else()
    file(GLOB later_jdks /usr/lib/jvm/*-2[1-9]-* /usr/lib/jvm/*-[3-9][0-9]-*)
    find_program(TICKLINE_JAVA_21 java PATHS ${later_jdks} PATH_SUFFIXES bin NO_DEFAULT_PATH
                 DOC "A java of version 21 or later, for the test of virtual threads")
endif()

get_target_property(jar tickline_java JAR_FILE)
foreach(name java java_loading java_signals)
    add_executable(test_${name} test_${name}.c)
    target_include_directories(test_${name} PRIVATE ..)
    target_link_libraries(test_${name} PRIVATE test_support)
    target_compile_definitions(test_${name} PRIVATE
        JAVA="${Java_JAVA_EXECUTABLE}" JAVA_21="$<$<BOOL:${TICKLINE_JAVA_21}>:${TICKLINE_JAVA_21}>"
        JAR="${jar}" CLASSES="${classes}" GUEST="$<TARGET_FILE:java_guest>"
        NATIVE_LIBRARY="$<TARGET_FILE:tickline_java_native>"
        CMAKE="${CMAKE_COMMAND}" BINDING_BUILD="${PROJECT_BINARY_DIR}/bindings/java" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_dependencies(test_${name} java_scenes java_guest tickline_cli)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()
