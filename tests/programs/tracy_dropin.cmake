# The programs of test_tracy_dropin.c, in the oldest languages that Tracy takes.
add_executable(tracy_dropin_c programs/tracy_dropin.c)
add_executable(tracy_dropin_cpp programs/tracy_dropin.cpp)
set_target_properties(tracy_dropin_c tracy_dropin_cpp PROPERTIES C_STANDARD 99 CXX_STANDARD 11)
foreach(language c cpp)
    target_link_libraries(tracy_dropin_${language} PRIVATE tickline::tracy Threads::Threads)
endforeach()
