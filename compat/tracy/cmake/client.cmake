# Tracy's targets, under its options. They are imported, so that a library which links them can
# still be exported.
if(TARGET TracyClient)
    return()
endif()
add_library(TracyClient INTERFACE IMPORTED GLOBAL)
add_library(Tracy::TracyClient INTERFACE IMPORTED GLOBAL)
target_link_libraries(Tracy::TracyClient INTERFACE TracyClient)

if(DEFINED TRACY_ENABLE AND NOT TRACY_ENABLE)
    target_link_libraries(TracyClient INTERFACE tickline::tracy_disabled)
else()
    target_link_libraries(TracyClient INTERFACE tickline::tracy)
endif()
# Programs count on Tracy to bring this.
find_package(Threads REQUIRED)
target_link_libraries(TracyClient INTERFACE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})

# Those that the headers, or programs, test.
foreach(tickline_option ON_DEMAND NO_CALLSTACK NO_FRAME_IMAGE DELAYED_INIT MANUAL_LIFETIME FIBERS)
    if(TRACY_${tickline_option})
        target_compile_definitions(TracyClient INTERFACE TRACY_${tickline_option})
    endif()
endforeach()
if(TRACY_CALLSTACK MATCHES "^[0-9]+$")
    target_compile_definitions(TracyClient INTERFACE TRACY_CALLSTACK=${TRACY_CALLSTACK})
endif()
