/* The program that `bench diff` records: a small engine whose zones take from tens of nanoseconds
 * to milliseconds, and wait on different parts of the machine.
 *
 * usage: engine [ZONE|all]   that zone, or each, does 30% more of its work */
#include "engine.h"

#include <tickline/tickline.h>

#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FRAMES = 60, LINKS = 1 << 21, BODIES = 400, TEXT_SIZE = 1 << 16, PICTURE_SIZE = 4 << 20 };

static int tenths[ENGINE_ZONES]; /* of each zone's usual work */
static uint64_t seed;
static volatile uint64_t sink;
static uint32_t links[LINKS];
static char text[TEXT_SIZE], picture[2][PICTURE_SIZE];
static float positions[BODIES][3], matrices[64][16];

static uint32_t random_below(uint32_t limit) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((seed >> 32) * limit >> 32);
}

static int amount(engine_zone zone, uint32_t usual) {
    return (int)usual * tenths[zone] / 10;
}

static void hash(void) {
    int rounds = amount(HASH, 50);
    TICKLINE_ZONE("hash");
    uint64_t value = sink;
    for (int i = 0; i < rounds; i++)
        value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9u;
    sink = value;
}

static void label(void) {
    int count = amount(LABEL, 10);
    TICKLINE_ZONE("label");
    char line[64];
    for (int i = 0; i < count; i++)
        sink += (uint64_t)snprintf(line, sizeof line, "unit %u of %d", random_below(100000), i);
}

static void allocate(void) {
    int count = amount(ALLOCATE, 20);
    TICKLINE_ZONE("allocate");
    void *volatile blocks[26];
    for (int i = 0; i < count; i++)
        blocks[i] = malloc(16 + random_below(1000));
    for (int i = 0; i < count; i++)
        free(blocks[i]);
}

static void transform(void) {
    int count = amount(TRANSFORM, 400);
    TICKLINE_ZONE("transform");
    for (int i = 0; i < count; i++) {
        const float *a = matrices[i % 31], *b = matrices[31];
        float *product = matrices[32 + i % 32];
        for (int cell = 0, row = 0; cell < 16; cell++, row = cell & 12)
            product[cell] = a[row] * b[cell & 3] + a[row + 1] * b[4 + (cell & 3)] +
                            a[row + 2] * b[8 + (cell & 3)] + a[row + 3] * b[12 + (cell & 3)];
    }
    sink += (uint64_t)matrices[40][5];
}

/* Its instances differ tenfold in their work. */
static void parse(void) {
    int size = amount(PARSE, 500 + random_below(4500));
    const char *next = text + random_below(TEXT_SIZE - 6500);
    TICKLINE_ZONE("parse");
    for (uint64_t number = 0; size--; next++) {
        if (*next >= '0' && *next <= '9') {
            number = number * 10 + (uint64_t)(*next - '0');
        } else if (*next == ',') {
            sink += number;
            number = 0;
        }
    }
}

static int ascending(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort(void) {
    int count = amount(SORT, 10);
    TICKLINE_ZONE("sort");
    uint32_t keys[100];
    while (count--) {
        for (size_t i = 0; i < 100; i++)
            keys[i] = random_below(1 << 20);
        qsort(keys, 100, sizeof *keys, ascending);
        sink += keys[50];
    }
}

static void write_log(int file) {
    int count = amount(WRITE_LOG, 10);
    TICKLINE_ZONE("write_log");
    while (count--)
        sink += (uint64_t)write(file, text, 80);
}

/* Its instances differ by a fifth either way. */
static void animate(void) {
    int bones = amount(ANIMATE, 400 + random_below(200));
    TICKLINE_ZONE("animate");
    float angle = (float)(sink % 7);
    while (bones--)
        angle = sqrtf(angle * 1.5F + 2);
    sink += (uint64_t)angle;
}

/* Bound by the latency of memory. */
static void walk(void) {
    int steps = amount(WALK, 200);
    TICKLINE_ZONE("walk");
    uint32_t at = random_below(LINKS);
    while (steps--)
        at = links[at];
    sink += at;
}

/* Bound by its bandwidth. */
static void blit(void) {
    int rows = amount(BLIT, 700);
    TICKLINE_ZONE("blit");
    for (size_t row = 0; row < (size_t)rows; row++)
        memcpy(picture[0] + row * 4096, picture[1] + row * 4096, 4000 + (sink & 1));
    sink += (uint64_t)picture[0][sink % 4000];
}

static void physics(void) {
    int count = amount(PHYSICS, 1000);
    TICKLINE_ZONE("physics");
    for (int i = 0; i < count; i++) {
        const float *a = positions[i % BODIES];
        float pull = 0;
        for (int other = 0; other < BODIES; other++) {
            const float *b = positions[other];
            float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
            pull += 1 / sqrtf(x * x + y * y + z * z + 1);
        }
        sink += (uint64_t)pull;
    }
}

/* Only a dozen instances in a run. */
static void save(void) {
    int size = amount(SAVE, 100000);
    TICKLINE_ZONE("save");
    uint32_t sum = 0;
    for (int i = 0; i < size; i++)
        sum = (sum << 5 | sum >> 27) * 31 + (uint8_t)text[i % TEXT_SIZE];
    sink += sum;
}

/* Once, and mostly page faults. */
static void load(void) {
    TICKLINE_ZONE("load");
    for (uint32_t i = 0; i < LINKS; i++)
        links[i] = (i * 1664525 + 1013904223) % LINKS; /* one cycle through them all */
    memset(picture, 1, sizeof picture);
    for (size_t i = 0; i < TEXT_SIZE; i++)
        text[i] = "0123456789,, abc"[random_below(16)];
    for (size_t i = 0; i < (size_t)3 * BODIES; i++)
        positions[i / 3][i % 3] = (float)random_below(1000);
    for (size_t i = 0; i < (size_t)32 * 16; i++)
        matrices[i / 16][i % 16] = (float)random_below(100) / 100;
}

static void update(void) {
    TICKLINE_ZONE("update");
    for (int i = 0; i < 10; i++)
        parse();
    for (int i = 0; i < 100; i++)
        hash();
    for (int i = 0; i < 20; i++)
        allocate();
    for (int i = 0; i < 10; i++)
        walk();
    for (int i = 0; i < 20; i++)
        animate();
    physics();
}

static void draw(void) {
    TICKLINE_ZONE("draw");
    for (int i = 0; i < 20; i++)
        transform();
    for (int i = 0; i < 20; i++)
        label();
    sort();
    sort();
    blit();
}

int main(int count, char **arguments) {
    const char *slower = count > 1 ? arguments[1] : "";
    for (int zone = 0; zone < ENGINE_ZONES; zone++)
        tenths[zone] = !strcmp(slower, engine_zones[zone]) || !strcmp(slower, "all") ? 13 : 10;
    seed = (uint64_t)getpid() << 32 ^ (uint64_t)time(NULL); /* no two runs do the same work */
    int log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (log < 0)
        return 1;
    load();
    for (int frame = 0; frame < FRAMES; frame++) {
        TICKLINE_FRAME();
        update();
        draw();
        for (int i = 0; i < 4; i++)
            write_log(log);
        if (frame % 5 == 4)
            save();
    }
    TICKLINE_FRAME();
    return 0;
}
