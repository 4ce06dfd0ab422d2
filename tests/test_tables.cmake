# Exported tables, as Python's own readers and ClickHouse see them.
find_program(TICKLINE_TEST_PYTHON python3 REQUIRED)
if(NOT TICKLINE_SANITIZE)
    set(table_tests readers clickhouse)
elseif(NOT TICKLINE_SANITIZE STREQUAL thread) # the only threads are SQL's, which has its own tests
    set(table_tests readers)
endif()
foreach(name ${table_tests})
    add_test(NAME tables_${name} COMMAND ${TICKLINE_TEST_PYTHON} -B ${name}.py
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python/tables)
    set_tests_properties(tables_${name} PROPERTIES
        ENVIRONMENT TICKLINE_BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
