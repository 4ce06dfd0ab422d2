# One compiles a source of ours, and looks for the public files beside the source tree.
if(TARGET test_import_real)
    target_compile_definitions(test_import_real PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()
