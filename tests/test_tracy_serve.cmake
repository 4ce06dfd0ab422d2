if(TARGET test_tracy_serve)
    target_sources(test_tracy_serve PRIVATE model.c)
endif()
