# The programs of test_tracy_abi.c: tracy_abi_program(NAME SOURCE LIBRARY DEFINITION...).
function(tracy_abi_program name source library)
    if(source STREQUAL tracy_abi_plugin.c)
        add_library(tracy_abi_${name} MODULE programs/${source})
    else()
        add_executable(tracy_abi_${name} programs/${source})
    endif()
    target_compile_definitions(tracy_abi_${name} PRIVATE ${ARGN})
    target_link_libraries(tracy_abi_${name} PRIVATE ${library} Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(test_tracy_abi tracy_abi_${name})
endfunction()

tracy_abi_program(13 tracy_abi.c tickline_tracy_0_13 VERSION=13)
tracy_abi_program(14 tracy_abi.c tickline_tracy_0_14 VERSION=14)
tracy_abi_program(on_demand tracy_abi.c tickline_tracy_0_14 VERSION=14 ON_DEMAND)
tracy_abi_program(inline_13 tracy_abi.c tickline::tracy VERSION=13 INLINE)
tracy_abi_program(inline_14 tracy_abi.c tickline::tracy VERSION=14 INLINE)
tracy_abi_program(one tracy_abi_plugin.c tickline_tracy_0_13 VERSION=13 NAME="one")
tracy_abi_program(two tracy_abi_plugin.c tickline_tracy_0_13 VERSION=13 NAME="two")
tracy_abi_program(host tracy_abi_host.c "" VERSION=13)
tracy_abi_program(host_inline tracy_abi_host.c tickline::tracy VERSION=13 INLINE)

target_compile_definitions(test_tracy_abi PRIVATE
    LIBRARIES="${PROJECT_BINARY_DIR}/" SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/programs/"
    COMPILER="${CMAKE_C_COMPILER}" CMAKE="${CMAKE_COMMAND}" INSTALLED="${CMAKE_INSTALL_LIBDIR}/tickline/")
