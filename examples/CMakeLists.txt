add_executable(game game/game.c game/overlay.c game/script.c game/sounds.c)
target_link_libraries(game PRIVATE tickline::tickline Threads::Threads m)
target_compile_options(game PRIVATE -fno-omit-frame-pointer) # for the callers in run --sample

add_executable(prefork prefork.c)
target_link_libraries(prefork PRIVATE tickline::tickline Threads::Threads)

# Tickline itself needs no C++ compiler, so this is left out where there is none.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
endif()
if(cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    add_executable(server server.cpp)
    set_target_properties(server PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF)
    target_link_libraries(server PRIVATE tickline::tickline Threads::Threads)
endif()

# Drivers are not built for sanitizers.
if(NOT TICKLINE_SANITIZE)
    add_subdirectory(gpu)
endif()
