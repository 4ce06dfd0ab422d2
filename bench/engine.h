/* The zones of engine.c that can be made slower. */
#ifndef BENCH_ENGINE_H
#define BENCH_ENGINE_H

typedef enum {
    HASH,
    ALLOCATE,
    LABEL,
    WRITE_LOG,
    ANIMATE,
    TRANSFORM,
    PARSE,
    SORT,
    WALK,
    BLIT,
    SAVE,
    PHYSICS,
    ENGINE_ZONES
} engine_zone;

static const char *const engine_zones[ENGINE_ZONES] = {
    [HASH] = "hash",       [ALLOCATE] = "allocate",   [LABEL] = "label", [WRITE_LOG] = "write_log",
    [ANIMATE] = "animate", [TRANSFORM] = "transform", [PARSE] = "parse", [SORT] = "sort",
    [WALK] = "walk",       [BLIT] = "blit",           [SAVE] = "save",   [PHYSICS] = "physics"};

#endif
