# For find_package(Tracy), with Tracy_DIR set to this folder of an installation.
include(CMakeFindDependencyMacro)
find_dependency(tickline CONFIG PATHS ${CMAKE_CURRENT_LIST_DIR}/../../cmake/tickline NO_DEFAULT_PATH)
include(${CMAKE_CURRENT_LIST_DIR}/client.cmake)
