if(TARGET test_tracy_serve)
    target_sources(test_tracy_serve PRIVATE model.c)
endif()
# What these two check happens on one thread. tracy_serve_peers has the rest.
if(TICKLINE_SANITIZE STREQUAL thread)
    set_target_properties(test_tracy_serve test_tracy_round_trip PROPERTIES EXCLUDE_FROM_ALL ON)
    set_tests_properties(tracy_serve tracy_round_trip PROPERTIES DISABLED ON)
endif()
