# Tracy's targets, under its options.
if(TARGET TracyClient)
    return()
endif()

if(tickline_tracy_is_subproject)
    # Projects give this PRIVATE and PUBLIC settings, and install it. So it is a library, with nothing in it.
    option(TRACY_ENABLE "Turn Tracy's macros on" ON)
    set(tickline_empty ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
    if(NOT CMAKE_C_COMPILER_LOADED)
        string(APPEND tickline_empty pp)
    endif()
    file(CONFIGURE OUTPUT ${tickline_empty} CONTENT "extern int tickline_tracy_empty;\n")
    add_library(TracyClient STATIC ${tickline_empty})
    add_library(Tracy::TracyClient ALIAS TracyClient)
    # A library that links it can be exported only if it is too. Nothing is installed.
    install(TARGETS TracyClient EXPORT TracyConfig ARCHIVE DESTINATION lib/tickline/tracy COMPONENT tickline_none EXCLUDE_FROM_ALL)
    install(EXPORT TracyConfig NAMESPACE Tracy:: FILE TracyTargets.cmake DESTINATION lib/tickline/tracy
        COMPONENT tickline_none EXCLUDE_FROM_ALL)
    export(TARGETS TracyClient NAMESPACE Tracy:: FILE TracyTargets.cmake)
    set(Tracy_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR} CACHE INTERNAL "")
    set(Tracy_BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR} CACHE INTERNAL "")
else()
    add_library(TracyClient INTERFACE IMPORTED GLOBAL)
    add_library(Tracy::TracyClient INTERFACE IMPORTED GLOBAL)
    target_link_libraries(Tracy::TracyClient INTERFACE TracyClient)
endif()

# Behind an imported target, Tickline's own need not be in any export set.
add_library(tickline::tracy_client INTERFACE IMPORTED GLOBAL)
target_link_libraries(TracyClient INTERFACE $<BUILD_INTERFACE:tickline::tracy_client>)
if(DEFINED TRACY_ENABLE AND NOT TRACY_ENABLE)
    # The project may define it by itself, as for some configurations. If not, nothing is taken from the archive.
    target_link_libraries(tickline::tracy_client INTERFACE
        tickline::tracy_disabled tickline::disabled $<LINK_ONLY:tickline::static>)
else()
    target_link_libraries(tickline::tracy_client INTERFACE tickline::tracy)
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
elseif(TRACY_CALLSTACK) # in 0.13 it is a switch
    target_compile_definitions(TracyClient INTERFACE TRACY_CALLSTACK=1)
endif()
if(TICKLINE_TRACY_0_14 OR Tracy_FIND_VERSION VERSION_GREATER_EQUAL 0.14)
    target_compile_definitions(TracyClient INTERFACE TICKLINE_TRACY_0_14)
endif()
