add_executable(busy programs/busy.c)
target_compile_options(busy PRIVATE -O1 -g -fno-omit-frame-pointer -fno-sanitize=all)
target_link_libraries(busy PRIVATE tickline::tickline)
