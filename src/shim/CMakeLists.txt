add_library(tickline_shim MODULE malloc.c own.c signals.c ../os/linux/preloaded.c
    $<TARGET_OBJECTS:tickline_core> $<TARGET_OBJECTS:tickline_inside>)
tickline_internal(tickline_shim)
# Or the compiler might make a call to one of the family out of the code of another.
target_compile_options(tickline_shim PRIVATE -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)
target_link_libraries(tickline_shim PRIVATE ${system_libraries})
target_link_options(tickline_shim PRIVATE LINKER:-z,now LINKER:-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:--wrap=sigaction LINKER:--wrap=tl_os_crash_prepare_thread
    LINKER:--wrap=tl_os_service_start LINKER:--wrap=tl_stacks_load LINKER:--wrap=tl_os_module_pin)
set_target_properties(tickline_shim PROPERTIES
    OUTPUT_NAME tickline-memory LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    set_target_properties(tickline_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
endif()
add_dependencies(tickline_cli tickline_shim)
