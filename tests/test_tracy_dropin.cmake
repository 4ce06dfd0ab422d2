add_dependencies(test_tracy_dropin tracy_dropin_c tracy_dropin_cpp)
if(lua_FOUND)
    add_dependencies(test_tracy_dropin lua_with_tracy lua_with_tracy_disabled)
    target_compile_definitions(test_tracy_dropin PRIVATE HAS_LUA)
endif()
# It builds things of its own, which sanitizers would not reach.
if(NOT TICKLINE_SANITIZE)
    add_test(NAME tracy_dropin_headers COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_tracy_dropin_headers.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endif()
