target_compile_definitions(test_sql PRIVATE MANUAL="${PROJECT_SOURCE_DIR}/docs/sql.md")
