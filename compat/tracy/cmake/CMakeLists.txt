# For add_subdirectory and FetchContent, given this folder of an installation in place of Tracy's.
include(${CMAKE_CURRENT_LIST_DIR}/TracyConfig.cmake)
