add_executable(game game.c)
target_link_libraries(game PRIVATE tickline::tickline Threads::Threads m)
