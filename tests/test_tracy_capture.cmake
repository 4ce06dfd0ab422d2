if(TICKLINE_VIEWER)
    target_compile_definitions(test_tracy_capture PRIVATE HAS_VIEWER)
endif()
target_compile_definitions(test_tracy_real PRIVATE
    SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/programs/tracy_captured.c" COMPILER="${CMAKE_C_COMPILER}")

# That test builds this against the real Tracy. It is here so that the linter knows its flags.
add_library(tracy_captured OBJECT EXCLUDE_FROM_ALL programs/tracy_captured.c)
target_link_libraries(tracy_captured PRIVATE tickline::tracy)
