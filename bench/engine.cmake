bench_program(engine "tickline::tickline;m" engine.c)
target_compile_definitions(engine PRIVATE _GNU_SOURCE)
