# Makes the command python_events, which runs events.py with the modules that were built here.
if(NOT TARGET tickline_python)
    return()
endif()

add_library(python_baseline MODULE baseline.c)
target_link_libraries(python_baseline PRIVATE tickline_python_headers)
set_target_properties(python_baseline PROPERTIES
    PREFIX "" OUTPUT_NAME baseline LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(python_baseline tickline_python)

file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/python_events CONTENT "#!/bin/sh
export PYTHONPATH='${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_BINARY_DIR}'
exec '$<TARGET_PROPERTY:tickline_python,TICKLINE_INTERPRETER>' '${CMAKE_CURRENT_SOURCE_DIR}/events.py' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
