/* Positions here count instructions, each of an opcode byte and an argument byte. */
#include "bytecode.h"

#include <opcode.h>

typedef struct {
    const uint8_t *bytes;
    size_t count;
} listing;

/* 0 beyond the end, which is also what the caches between instructions read as. */
static int opcode_at(listing code, size_t at) {
    return at < code.count ? code.bytes[2 * at] : 0;
}

static listing listing_of(PyObject *bytes) {
    return (listing){(const uint8_t *)PyBytes_AS_STRING(bytes), (size_t)Py_SIZE(bytes) / 2};
}

#if TL_PYTHON_MINOR < 11

/* SETUP_WITH gives the distance to its handler, and the block lies between the two. */
int tl_py_block_nests(PyCodeObject *code, int instruction) {
    listing all = listing_of(code->co_code);
    size_t at = (size_t)instruction, distance = 0;
    for (; opcode_at(all, at) == EXTENDED_ARG; at++)
        distance = (distance | all.bytes[2 * at + 1]) << 8;
    if (opcode_at(all, at) != SETUP_WITH)
        return 0;
    distance = (distance | all.bytes[2 * at + 1]) / (TL_PYTHON_MINOR == 9 ? 2 : 1);
    for (size_t end = at + distance; at <= end; at++)
        if (opcode_at(all, at) == YIELD_VALUE || opcode_at(all, at) == YIELD_FROM)
            return 0;
    return 1;
}

#else

#define NO_HANDLER SIZE_MAX

/* Six bits a byte, highest first. Bit 6 says that more follow. */
static size_t take_number(const uint8_t **at, const uint8_t *end) {
    size_t number = 0;
    for (bool more = true; more && *at < end; ++*at) {
        number = number << 6 | (**at & 63u);
        more = **at & 64u;
    }
    return number;
}

/* An entry of the exception table is a start, a length, a handler and a stack depth. */
static size_t handler_of(const PyCodeObject *code, size_t instruction) {
    const uint8_t *at = (const uint8_t *)PyBytes_AS_STRING(code->co_exceptiontable);
    for (const uint8_t *end = at + Py_SIZE(code->co_exceptiontable); at < end;) {
        size_t start = take_number(&at, end), length = take_number(&at, end);
        size_t handler = take_number(&at, end);
        (void)take_number(&at, end);
        if (instruction >= start && instruction - start < length)
            return handler;
    }
    return NO_HANDLER;
}

/* The compiler moves parts of a block out of line. But each handler is covered by the next one
 * outwards, so an instruction is in a block if its chain of handlers leads to the block's. */
static bool is_under(const PyCodeObject *code, size_t instruction, size_t handler) {
    for (Py_ssize_t steps = Py_SIZE(code->co_exceptiontable); steps && instruction != NO_HANDLER;
         steps--) {
        instruction = handler_of(code, instruction);
        if (instruction == handler)
            return true;
    }
    return false;
}

static bool enters_block(listing all, size_t at) {
#if TL_PYTHON_MINOR >= 14
    enum { SPECIAL_ENTER = 0 };
    return opcode_at(all, at) == CALL && opcode_at(all, at - 1) == LOAD_SPECIAL &&
           all.bytes[2 * at - 1] == SPECIAL_ENTER;
#else
    return opcode_at(all, at) == BEFORE_WITH;
#endif
}

static bool block_suspends(const PyCodeObject *code, listing all, size_t entry) {
    size_t first = entry + 1;
    while (first < all.count && opcode_at(all, first) == CACHE)
        first++;
    size_t handler = handler_of(code, first);
    for (size_t at = 0; at < all.count; at++)
        if (opcode_at(all, at) == YIELD_VALUE && is_under(code, at, handler))
            return true;
    return false;
}

int tl_py_block_nests(PyCodeObject *code, int instruction) {
    PyObject *bytes = PyCode_GetCode(code); /* as compiled, not as specialised since */
    if (!bytes)
        return -1;
    listing all = listing_of(bytes);
    bool nests = enters_block(all, (size_t)instruction) &&
                 !(tl_py_code_can_suspend(code) && block_suspends(code, all, (size_t)instruction));
    Py_DECREF(bytes);
    return nests;
}

#endif
