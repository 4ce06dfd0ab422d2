# Added by bindings/python, which has found the interpreter.
if(NOT TICKLINE_TOOLS)
    message(FATAL_ERROR "The Python package's tests need the tickline command (TICKLINE_TOOLS).")
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(kind static shared)
    add_library(python_guest_${kind} MODULE guest.c)
    target_link_libraries(python_guest_${kind} PRIVATE tickline::${kind} Threads::Threads)
endforeach()

set(environment TICKLINE=$<TARGET_FILE:tickline_cli> GUESTS=${CMAKE_CURRENT_BINARY_DIR}
    PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1)
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(source ${test_sources})
    string(REGEX REPLACE "^test_(.*)\\.py$" "python_\\1" name ${source})
    add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -m unittest ${source}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
set_tests_properties(python_install PROPERTIES COST 50)
