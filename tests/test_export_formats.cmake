# Exports are read back by a script, and by protoc, with the formats' own schemas if they are there.
find_program(TICKLINE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
find_program(TICKLINE_PROTOC protoc REQUIRED)
set_property(SOURCE support_export.c APPEND PROPERTY COMPILE_DEFINITIONS
    READER_PYTHON="${TICKLINE_TEST_PYTHON}" READER_PROTOC="${TICKLINE_PROTOC}"
    READER_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/python/read_export.py"
    READER_SCHEMAS="${PROJECT_SOURCE_DIR}/../shared/export-schemas")
