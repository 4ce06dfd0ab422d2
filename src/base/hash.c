#include "base/hash.h"

#include <string.h>

static const uint64_t prime1 = 0x9e3779b185ebca87, prime2 = 0xc2b2ae3d27d4eb4f,
                      prime3 = 0x165667b19e3779f9, prime4 = 0x85ebca77c2b2ae63,
                      prime5 = 0x27d4eb2f165667c5;

static uint64_t rotate(uint64_t value, unsigned bits) {
    return value << bits | value >> (64 - bits);
}

static uint64_t load(const uint8_t *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static uint64_t stir(uint64_t lane, uint64_t input) {
    return rotate(lane + input * prime2, 31) * prime1;
}

static uint64_t fold(uint64_t hash, uint64_t lane) {
    return (hash ^ stir(0, lane)) * prime1 + prime4;
}

uint64_t tl_hash(const void *data, size_t size) {
    const uint8_t *at = data;
    size_t left = size;
    uint64_t hash = prime5;
    if (left >= 32) {
        uint64_t a = prime1 + prime2, b = prime2, c = 0, d = 0 - prime1;
        for (; left >= 32; left -= 32, at += 32) {
            a = stir(a, load(at, 8));
            b = stir(b, load(at + 8, 8));
            c = stir(c, load(at + 16, 8));
            d = stir(d, load(at + 24, 8));
        }
        hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
        hash = fold(fold(fold(fold(hash, a), b), c), d);
    }
    hash += size;
    for (; left >= 8; left -= 8, at += 8)
        hash = rotate(hash ^ stir(0, load(at, 8)), 27) * prime1 + prime4;
    if (left >= 4) {
        hash = rotate(hash ^ load(at, 4) * prime1, 23) * prime2 + prime3;
        left -= 4;
        at += 4;
    }
    for (; left; left--, at++)
        hash = rotate(hash ^ *at * prime5, 11) * prime1;
    hash = (hash ^ hash >> 33) * prime2;
    hash = (hash ^ hash >> 29) * prime3;
    return hash ^ hash >> 32;
}
