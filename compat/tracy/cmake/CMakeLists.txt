# For add_subdirectory and FetchContent, given this folder of an installation in place of Tracy's.
cmake_minimum_required(VERSION 3.22)
set(tickline_tracy_is_subproject ON)
include(${CMAKE_CURRENT_LIST_DIR}/TracyConfig.cmake)
