/* What a capture makes of late names, of disorder, and of streams that mean it harm. */
#include "support_image.h"
#include "support_sql.h"
#include "support_tracy_client.h"

#include <inttypes.h>
#include <malloc.h>

enum { MAIN = MOCK_PID, OTHER, THIRD };

static const mock_place outer = {"outer", "f", "f.c", 1, 0}, inner = {"inner", "f", "f.c", 2, 0};

static const tl_capture_status *status(const mock *client) {
    return tl_capture_status_of(client->capture);
}

static void assert_no_notes(const mock *client) {
    for (size_t note = 0; note < TL_CAPTURE_NOTE_COUNT; note++)
        assert_int_equal(status(client)->notes[note], 0);
}

static mock *begin_with(mock *client) {
    mock_capture_here(client);
    mock_thread(client, MAIN);
    return client;
}

/* Sanitizers have a heap of their own, and then this is 0. */
static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Steps on either side of each change of width, in the quick loop and out of it. */
static void zones_of_any_length_are_exact(void **state) {
    static const uint64_t edges[] = {0,
                                     1,
                                     32767,
                                     32768,
                                     32769,
                                     (UINT64_C(1) << 31) + 32767,
                                     (UINT64_C(1) << 31) + 32768,
                                     UINT32_MAX,
                                     UINT64_C(1) << 32};
    mock *client = begin_with(make_mock_for(state));
    uint64_t now_ns = 0, total_ns[2] = {0}, count[2] = {0};
    random_state = 1;
    for (uint32_t round = 0; round < 3000; round++) {
        uint64_t starts[3], depth = 1 + random_below(3), is_checked = random_below(2);
        for (uint64_t i = 0; i < 2 * depth; i++) {
            uint64_t level = i < depth ? i : 2 * depth - 1 - i;
            now_ns += random_below(2) ? random_below(300) : edges[random_below(TL_COUNT(edges))];
            if (is_checked)
                ITEM(client, ZONE_CHECK, 4, 3 * round + level);
            if (!random_below(50))
                mock_thread(client, MAIN);
            if (!random_below(200))
                mock_exchange(client);
            if (i < depth) {
                mock_begin(client, starts[level] = now_ns, level ? &inner : &outer);
            } else {
                mock_end(client, now_ns);
                total_ns[level > 0] += now_ns - starts[level];
                count[level > 0]++;
            }
        }
    }
    mock_exit(client);
    assert_no_notes(client);
    assert_clean();
    json_t *stats = STATS();
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(number(named(stats, i ? "inner" : "outer"), "count"), count[i]);
        assert_int_equal(number(named(stats, i ? "inner" : "outer"), "total_ns"), total_ns[i]);
    }
}

static void add_zones(mock *client, uint64_t first, uint64_t count) {
    for (uint64_t i = first; i < first + count; i++)
        mock_zone(client, 100 * i + 10, 100 * i + 50, &inner);
}

static void events_wait_on_disk_for_late_names(void **state) {
    (void)state;
    mock *client = make_mock(82);
    client->options.memory_limit = 1 << 20;
    size_t before = heap_bytes();
    begin_with(client);
    add_zones(client, 0, 500000); /* 8 MB as they wait */
    mock_pass(client, 10 * TL_SECOND);
    assert_int_equal(status(client)->writer.zones, 0);
    assert_in_range(heap_bytes() - before, 0, 5 << 20);
    mock_exit(client);
    assert_no_notes(client);
    assert_int_equal(number(named(STATS(), "inner"), "total_ns"), 500000 * 40);
}

static void names_are_given_up_before_the_disk_is_full(void **state) {
    (void)state;
    mock *client = make_mock(76);
    client->options.memory_limit = client->options.disk_limit = 256 << 10;
    add_zones(begin_with(client), 0, 100000);
    assert_in_range(status(client)->writer.zones, 20000, 100000);
    for (int i = 0; i < 2; i++)
        mock_exchange(client);
    add_zones(client, 100000, 1);
    mock_exit(client);
    assert_rows("SELECT sum(count), sum(total_ns), sum(name = 'inner') FROM stats",
                "100001,4000040,1 ");
}

/* A client that was connected to late sends its whole serial queue first. One that keeps up sends
 * a round of zones, and then what lay inside them. */
static void serial_events_lie_in_their_zones(void **state) {
    enum { COUNT = 40000, ROUND = 4000 };
    for (int is_late = 0; is_late < 2; is_late++) {
        mock *client = make_mock_for(state);
        client->options.memory_limit = 1 << 20;
        begin_with(client);
        for (uint64_t i = 0; is_late && i < COUNT; i++)
            mock_allocate(client, 100 * i + 20, MAIN, 16 * i + 16, 1);
        for (uint64_t first = 0; first < COUNT; first += ROUND) {
            add_zones(client, first, ROUND);
            for (uint64_t i = first; !is_late && i < first + ROUND; i++)
                mock_allocate(client, 100 * i + 20, MAIN, 16 * i + 16, 1);
            for (int i = 0; !is_late && !first && i < 2; i++)
                mock_exchange(client);
        }
        if (!is_late) /* it has not been idle since, and yet most is written */
            assert_in_range(status(client)->writer.zones, COUNT / 2, COUNT);
        mock_exit(client);
        assert_no_notes(client);
        assert_rows("SELECT zone, count(*), sum(alloc_ns % 100 = 20) FROM allocations GROUP BY 1",
                    "inner,40000,40000 ");
        assert_rows("SELECT min_ns, max_ns FROM stats", "40,40 ");
    }
}

/* Each allocation's size is the depth that it is at. Serial events are sent after their zones. */
static void every_way_is_merged_by_time(void **state) {
    enum { ROUNDS = 8, STEPS = 3000 };
    static const mock_place levels[] = {{"1", "f", "f.c", 1, 0}, {"2", "f", "f.c", 2, 0}};
    static struct { uint64_t ns, depth; } serial[STEPS];
    mock *client = begin_with(make_mock_for(state));
    uint64_t now_ns = 0, depth = 0, total_ns = 0, allocations = 0, frames = 0, plotted = 0;
    random_state = 2;
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = 0;
        for (int step = 0; step < STEPS - 2 || depth; step++) {
            uint64_t choice = step < STEPS - 2 ? random_below(round % 2 ? 3 : 6) : 1;
            now_ns += 1 + random_below(400);
            if (choice == 0 && depth < 2) {
                mock_begin(client, now_ns, &levels[depth++]);
                total_ns -= now_ns;
            } else if (choice == 1 && depth) {
                mock_end(client, now_ns);
                total_ns += now_ns;
                depth--;
            } else if (choice == 3) {
                ITEM(client, PLOT_INTEGER, 8, AT(outer.name), 8,
                     mock_step(&client->thread_tick, now_ns), 8, now_ns);
                plotted++;
            } else {
                serial[count].ns = now_ns;
                serial[count++].depth = depth;
            }
        }
        for (size_t i = 0; i < count; i++) {
            if (random_below(40)) {
                mock_allocate(client, serial[i].ns, MAIN, 16 * ++allocations, serial[i].depth);
            } else {
                ITEM(client, FRAME, 8, mock_tick(serial[i].ns), 8, 0);
                frames++;
            }
        }
        mock_exchange(client);
    }
    mock_exit(client);
    assert_no_notes(client);
    assert_clean();
    assert_string_equal(
        sql_rows("SELECT (SELECT sum(duration_ns) FROM zones), "
                 "(SELECT count(*) FROM allocations WHERE size = ifnull(zone, 0) + 0), "
                 "(SELECT count(thread_id) + 1 FROM frames), "
                 "(SELECT count(*) FROM plots WHERE value = time_ns)"),
        format("%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 " ", total_ns, allocations, frames,
               plotted));
}

static void a_stand_in_may_send_in_another_order(void **state) {
    (void)state;
    mock *client = make_mock(82);
    memset(client->options.welcome.host, 0, sizeof client->options.welcome.host);
    add_zones(begin_with(client), 0, 100000);
    for (int i = 0; i < 3; i++) {
        mock_exchange(client);
        mock_pass(client, 100 * TL_MILLISECOND);
    }
    mock_stack(client);
    ITEM(client, SERIAL_STACK, 0);
    ITEM(client, ALLOC_STACK, 8, mock_step(&client->serial_tick, 20), 4, MAIN, 8, 16, 6, 1);
    mock_exchange(client);
    mock_pass(client, 3 * TL_SECOND);
    assert_int_equal(status(client)->writer.zones, 100000);
    mock_exit(client);
    assert_rows("SELECT alloc_ns, zone, s.line FROM allocations JOIN stacks s ON s.id = stack_id "
                "WHERE function = 'outer'",
                "20,inner,8 ");
}

static void disorder_and_mistakes_are_counted(void **state) {
    mock *client = begin_with(make_mock_for(state));
    mock_end(client, 10);
    ITEM(client, ZONE_VALUE, 8, 1);
    ITEM(client, ZONE_CHECK, 4, 1);
    mock_begin(client, 100, &outer);
    ITEM(client, ZONE_TEXT, 0);
    ITEM(client, ZONE_CHECK, 4, 2);
    mock_begin(client, 110, &inner);
    ITEM(client, ZONE_CHECK, 4, 1);
    mock_end(client, 120);
    mock_zone(client, 115, 130, &inner);
    /* These two have no time, as on a machine whose counter the kernel will not vouch for. */
    ITEM(client, WAKEUP, 8, 0, 4, MAIN, 1, 0, 2, 0);
    mock_stack(client);
    ITEM(client, SAMPLE, 8, 0, 4, 0);
    mock_exit(client);
    json_t *info = INFO();
    assert_int_equal(problems(info, "mismatched_end"), 2);
    assert_int_equal(problems(info, "unfinished_zone"), 1);
    assert_int_equal(problems(info, "no_open_zone"), 1);
    assert_rows("SELECT name, start_ns, duration_ns FROM zones", "outer,100,20 inner,120,10 ");
    assert_int_equal(status(client)->notes[TL_CAPTURE_MOVED], 1);
    assert_int_equal(status(client)->notes[TL_CAPTURE_MALFORMED], 1);
    assert_int_equal(status(client)->notes[TL_CAPTURE_UNTIMED_SWITCH], 1);
}

static void only_real_waits_are_kept_and_late_releases_placed(void **state) {
    (void)state;
    enum { WAIT = TL_TRACY_ITEM_LOCK_WAIT, OBTAIN, RELEASE };
    static const uint32_t turns[][3] = {/* Both find it free, and one gets in first. */
                                        {WAIT, 10, MAIN},
                                        {WAIT, 11, OTHER},
                                        {OBTAIN, 12, OTHER},
                                        {RELEASE, 20, 0},
                                        {OBTAIN, 21, MAIN},
                                        /* Its release comes after the next turn, */
                                        {OBTAIN, 30, OTHER},
                                        {RELEASE, 31, 0},
                                        {RELEASE, 40, 0},
                                        /* and this one after two. */
                                        {OBTAIN, 50, MAIN},
                                        {OBTAIN, 60, THIRD},
                                        {RELEASE, 65, 0},
                                        {WAIT, 70, THIRD},
                                        {OBTAIN, 71, THIRD},
                                        {RELEASE, 75, 0},
                                        {RELEASE, 90, 0}};
    mock *client = begin_with(make_mock(82));
    for (size_t i = 0; i < TL_COUNT(turns); i++)
        mock_lock(client, turns[i][0], turns[i][1], turns[i][2], 0);
    mock_exit(client);
    assert_clean();
    assert_rows("SELECT start_ns, end_ns FROM lock_waits", "10,21 ");
    assert_rows("SELECT start_ns, end_ns, tid FROM lock_holds JOIN threads t ON t.id = thread_id "
                "ORDER BY 1",
                "12,20,701 21,30,700 30,40,701 50,60,700 60,65,702 71,75,702 ");
}

static void a_hold_from_before_the_recording_causes_a_wait(void **state) {
    (void)state;
    mock *client = make_mock(82);
    client->options.welcome.flags |= TL_TRACY_ON_DEMAND;
    client->options.on_demand.now_tick = mock_tick(0);
    mock_lock(begin_with(client), TL_TRACY_ITEM_LOCK_WAIT, 10, MAIN, 0);
    mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 500, 0, 0);
    mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 510, MAIN, 0);
    mock_exit(client);
    assert_no_notes(client);
    assert_rows("SELECT start_ns, end_ns FROM lock_waits", "10,510 ");
}

static void enter(mock *client, uint64_t ns, uint32_t thread, const char *fiber) {
    mock_thread(client, thread);
    ITEM(client, FIBER_ENTER, 8, mock_step(&client->thread_tick, ns), 8, AT(fiber), 4, thread, 4,
         0);
}

/* The holder yields to a waiter on its own thread, and goes on on another. */
static void a_lock_is_held_by_a_fiber(void **state) {
    (void)state;
    mock *client = begin_with(make_mock(82));
    enter(client, 5, MAIN, outer.name);
    mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 10, MAIN, 0);
    enter(client, 15, MAIN, inner.name);
    mock_lock(client, TL_TRACY_ITEM_LOCK_WAIT, 20, MAIN, 0);
    enter(client, 25, OTHER, outer.name);
    mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 30, 0, 0);
    mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 40, MAIN, 0);
    mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 50, 0, 0);
    mock_exit(client);
    assert_rows("SELECT start_ns, end_ns, t.name FROM lock_holds JOIN threads t "
                "ON t.id = thread_id ORDER BY 1",
                "10,30,outer 40,50,inner ");
    assert_rows("SELECT start_ns, end_ns FROM lock_waits", "20,40 ");
    assert_clean();
}

static void idle(mock *client) {
    for (int i = 0; i < 3; i++) {
        mock_exchange(client);
        mock_pass(client, TL_SECOND);
    }
}

/* Neither of these lock events comes at its own time, and yet nothing is out of order. */
static void marks_and_held_waits_are_not_moved(void **state) {
    (void)state;
    mock *client = begin_with(make_mock(82));
    mock_lock(client, TL_TRACY_ITEM_LOCK_WAIT, 10, MAIN, 0);
    mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 11, OTHER, 0);
    ITEM(client, FRAME, 8, mock_tick(15), 8, 0);
    idle(client);
    mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 20, 0, 0);
    mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 21, MAIN, 0);
    mock_zone(client, 30, 40, &inner);
    idle(client);
    ITEM(client, LOCK_MARK, 4, MAIN, 4, 0, 8, AT(&inner));
    mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 50, 0, 0);
    mock_exit(client);
    assert_no_notes(client);
    assert_rows("SELECT start_ns, end_ns FROM lock_waits", "10,21 ");
    assert_rows("SELECT line FROM lock_holds WHERE start_ns = 21", "2 ");
}

/* The main thread's release of lock 0 is taken for another's, so one is made up for it later. By
 * then it wants lock 1, which another thread takes either before or after that. */
static void a_made_up_release_does_not_overtake_a_wait(void **state) {
    (void)state;
    for (uint32_t is_before = 0; is_before < 2; is_before++) {
        mock *client = begin_with(make_mock(82));
        mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 10, OTHER, 0);
        mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 20, MAIN, 0);
        mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 30, 0, 0);
        mock_lock(client, TL_TRACY_ITEM_LOCK_WAIT, 40, MAIN, 1);
        mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 50, THIRD, is_before);
        mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 60, THIRD, !is_before);
        mock_lock(client, TL_TRACY_ITEM_LOCK_RELEASE, 70, 0, 1);
        mock_lock(client, TL_TRACY_ITEM_LOCK_OBTAIN, 80, MAIN, 1);
        mock_exit(client);
        assert_no_notes(client);
        assert_rows("SELECT start_ns, end_ns FROM lock_waits", is_before ? "40,80 " : "50,80 ");
    }
}

static void forgotten_locks_are_counted(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("it takes half a million locks");
    mock *client = begin_with(make_mock(82));
    for (uint32_t lock = 0; lock <= 1 << 19; lock++)
        ITEM(client, LOCK_CREATE, 4, lock, 8, mock_tick(lock), 8, AT(&inner), 1, 0);
    mock_exit(client);
    assert_int_equal(status(client)->notes[TL_CAPTURE_FORGOTTEN], 1 << 19);
}

/* As from a client that was called late: frames and memory, and only then the thread's zones. */
static void frames_go_on_the_thread_that_is_named(void **state) {
    (void)state;
    for (int is_there = 0; is_there < 2; is_there++) {
        mock *client = make_mock(82);
        client->options.frame_thread = is_there ? "thread 701" : "none";
        mock_zone(begin_with(client), 1, 2, &outer);
        for (uint64_t i = 1; i <= 3; i++)
            ITEM(client, FRAME, 8, mock_tick(100 * i), 8, 0);
        for (int i = 0; i < 3; i++)
            mock_exchange(client);
        mock_allocate(client, 250, OTHER, 16, 1);
        mock_thread(client, OTHER);
        mock_zone(client, 110, 260, &outer);
        mock_exchange(client);
        mock_pass(client, TL_SECOND);
        assert_int_equal(status(client)->writer.zones, 2);
        mock_exit(client);
        assert_rows("SELECT start_ns, thread_id FROM frames",
                    is_there ? "100,2 200,2 " : "100,NULL 200,NULL ");
        assert_int_equal(status(client)->notes[TL_CAPTURE_FRAME_THREAD], is_there ? 0 : 3);
    }
}

/* Each quarter's colour is at another of a block's four choices. */
static void send_card(mock *client, uint32_t frame, bool is_flipped) {
    static const uint64_t quarters[] = {
        0xf800 | UINT64_C(0x00000000) << 32, 0x07e0U << 16 | UINT64_C(0x55555555) << 32,
        0x001f | 0x001f << 16 | UINT64_C(0xaaaaaaaa) << 32, 0xffff | UINT64_C(0xffffffff) << 32};
    uint64_t blocks[CARD_HEIGHT / 4][CARD_WIDTH / 4];
    for (size_t y = 0; y < CARD_HEIGHT / 4; y++)
        for (size_t x = 0; x < CARD_WIDTH / 4; x++)
            blocks[y][x] =
                quarters[2 * ((y >= CARD_HEIGHT / 8) != is_flipped) + (x >= CARD_WIDTH / 8)];
    ITEM_WITH(client, IMAGE_DATA, ((tl_text){(const char *)blocks, sizeof blocks}), 8, 0);
    ITEM(client, IMAGE, 4, frame, 2, CARD_WIDTH, 2, CARD_HEIGHT, 1, is_flipped);
}

static void images_find_their_frames(void **state) {
    mock *client = make_mock_for(state);
    client->options.welcome.flags |= TL_TRACY_ON_DEMAND;
    client->options.on_demand = (tl_tracy_on_demand){50, mock_tick(0)};
    send_card(begin_with(client), 49, false);
    send_card(client, 53, true);
    for (uint64_t i = 1; i <= 4; i++)
        ITEM(client, FRAME, 8, mock_tick(100 * i), 8, 0);
    send_card(client, 51, false);
    ITEM_WITH(client, IMAGE_DATA, tl_text_of("too few"), 8, 0);
    ITEM(client, IMAGE, 4, 54, 2, CARD_WIDTH, 2, CARD_HEIGHT, 1, 0);
    mock_exit(client);
    assert_int_equal(status(client)->notes[TL_CAPTURE_EARLY_IMAGE], 1);
    assert_int_equal(problems(INFO(), "bad_image"), 1);
    assert_rows("SELECT start_ns FROM frame_images JOIN frames USING (frame) ORDER BY 1",
                "100 300 ");
    assert_exit(RUN(TICKLINE, "frames", TRACE, "--images", "images"), 0);
    assert_card(read_file("images/frame-000001.jpg"), 85);
    assert_card(read_file("images/frame-000003.jpg"), 85);
}

static void more_names_than_can_be_asked_at_once(void **state) {
    (void)state;
    enum { COUNT = 40000 }; /* more than Tracy itself holds */
    mock *client = begin_with(make_mock(82));
    mock_place *places = keep(calloc(COUNT, sizeof *places));
    for (uint32_t i = 0; i < COUNT; i++) {
        places[i] = (mock_place){"many", "f", "f.c", i + 1, 0};
        mock_zone(client, 10 * i, 10 * i + 1, &places[i]);
    }
    client->is_mute = true;
    for (int i = 0; i < 3; i++)
        mock_exchange(client);
    assert_in_range(client->asked.size, 1, 48 << 10); /* which a socket's buffer takes */
    client->is_mute = false;
    mock_exit(client);
    assert_no_notes(client);
    assert_rows("SELECT count(*), sum(start_ns = 10 * (line - 1)) FROM zones WHERE name = 'many'",
                "40000,40000 ");
}

/* Only the first of them are remembered. */
static void any_number_of_locations_can_be_made(void **state) {
    (void)state;
    enum { COUNT = 20000 };
    mock *client = begin_with(make_mock(82));
    for (uint64_t i = 0; i < 2 * (uint64_t)COUNT; i++) {
        mock_made_place(client, &(mock_place){"made", "f", "f.c", (uint32_t)(i % COUNT) + 1, 0});
        ITEM(client, BEGIN_MADE, 8, mock_step(&client->thread_tick, 10 * i));
        mock_end(client, 10 * i + 1);
    }
    mock_exit(client);
    assert_no_notes(client);
    assert_rows("SELECT count(*), sum(start_ns % 200000 = 10 * (line - 1)) FROM zones "
                "WHERE name = 'made'",
                "40000,40000 ");
}

/* The first are kept as names and go the quick way. The rest go with each zone. */
static void any_number_of_stacks_stay_with_their_zones(void **state) {
    enum { COUNT = 17000 };
    mock *client = begin_with(make_mock_for(state));
    mock_begin(client, 0, &outer);
    for (uint64_t i = 0; i < 2 * (uint64_t)COUNT; i++) {
        const uint64_t frames[] = {MOCK_FUNCTION + 1 + i % COUNT % 128,
                                   MOCK_FUNCTION + 1 + i % COUNT / 128};
        ITEM_WITH(client, STACK, ((tl_text){(const char *)frames, sizeof frames}), 8, 0);
        ITEM(client, THREAD_STACK, 0);
        mock_begin_with_stack(client, 10 * i + 10, &inner);
        mock_end(client, 10 * i + 11);
    }
    mock_end(client, 20 * (uint64_t)COUNT + 10);
    mock_exit(client);
    assert_no_notes(client);
    assert_rows(
        "SELECT count(*), min(n), max(n), min(apart), max(apart) FROM (SELECT count(*) AS n, "
        "max(start_ns) - min(start_ns) AS apart FROM zones WHERE stack_id > 0 GROUP BY stack_id)",
        "17000,2,2,170000,170000 ");
}

static void endless_depth_and_threads_take_bounded_memory(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("it measures the C library's heap");
    mock *client = begin_with(make_mock(82));
    size_t before = heap_bytes(), peak = 0;
    for (uint32_t thread = 1; thread <= 400000; thread++) {
        mock_thread(client, thread);
        mock_zone(client, 1, 2, &outer);
        for (int depth = 0; depth < (thread <= 30 ? 70000 : 1); depth++)
            mock_begin(client, 3, &inner);
        if (thread <= 30 || thread % 10000 == 0) {
            mock_exchange(client);
            peak = tl_max(peak, heap_bytes() - before);
        }
    }
    mock_exit(client);
    assert_in_range(peak, 0, 320 << 20);
    const tl_writer *writer = &status(client)->writer;
    assert_int_equal(writer->zones, 400000);
    assert_int_equal(writer->lost_events + writer->problems, 30 * 70000 + 400000 - 30);
}

static void mutate(tl_buffer *bytes) {
    for (uint64_t changes = 1 + random_below(4); changes && bytes->size; changes--) {
        size_t at = random_below(bytes->size), rest = bytes->size - at;
        size_t size = tl_min(rest, 1 + random_below(24));
        uint64_t how = random_below(5);
        if (how == 0)
            memset(bytes->data + at, random_below(2) ? 0xff : 0, tl_min(size, 8));
        else if (how == 1)
            memmove(bytes->data + at, bytes->data + random_below(bytes->size - size + 1), size);
        else if (how == 2)
            bytes->data[at] ^= (uint8_t)(1 << random_below(8));
        else
            bytes->data[at] = (uint8_t)random_below(how == 3 ? 128 : 256);
    }
}

/* The frames of a whole conversation are changed, and given again as plain bytes. */
static void mutated_streams_give_sound_files(void **state) {
    enum { ROUNDS = 600 };
    mock *client = make_mock_for(state);
    client->keeps_frames = true;
    mock_do_everything(begin_with(client));
    send_card(client, 1, false);
    ITEM(client, CRASH, 8, mock_tick(9000), 8, AT("Bus error.\nFault address: 0x1\n"));
    mock_exit(client);
    tl_text kept = {memcpy(keep(malloc(client->kept.size)), client->kept.data, client->kept.size),
                    client->kept.size};
    tl_buffer frame = tl_buffer_make(&tl_heap);
    unsigned faults = 0;
    random_state = client->options.version;
    for (int round = 0; round < ROUNDS; round++) {
        client = make_mock_for(state);
        client->options.memory_limit = round % 3 ? 0 : 2048;
        mock_capture_here(client);
        for (tl_input frames = tl_input_of(kept); tl_input_more(&frames);) {
            tl_text bytes = tl_input_text(&frames);
            frame.size = 0;
            tl_buffer_add(&frame, bytes.data, bytes.size);
            if (random_below(2))
                mutate(&frame);
            (void)tl_capture_take_frame(client->capture, tl_buffer_text(&frame));
            tl_capture_queries(client->capture, &client->asked);
            mock_pass(client, random_below(200) * TL_MILLISECOND);
        }
        tl_capture_finish(client->capture, round % 2);
        assert_int_equal(status(client)->writer.sink.error, 0);
        faults += status(client)->fault.message[0] != '\0';
        if (round % 5)
            continue;
        assert_string_equal(sql_rows("SELECT count(*) FROM zones WHERE self_ns >= 0"),
                            format("%llu ", (unsigned long long)status(client)->writer.zones));
        assert_false(sql_met_damage);
    }
    tl_buffer_free(&frame);
    assert_in_range(faults, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_PROTOCOLS(zones_of_any_length_are_exact),
        TEST_MOCK(events_wait_on_disk_for_late_names),
        TEST_MOCK(names_are_given_up_before_the_disk_is_full),
        TEST_PROTOCOLS(serial_events_lie_in_their_zones),
        TEST_PROTOCOLS(every_way_is_merged_by_time),
        TEST_MOCK(a_stand_in_may_send_in_another_order),
        TEST_PROTOCOLS(disorder_and_mistakes_are_counted),
        TEST_MOCK(only_real_waits_are_kept_and_late_releases_placed),
        TEST_MOCK(a_hold_from_before_the_recording_causes_a_wait),
        TEST_MOCK(a_lock_is_held_by_a_fiber),
        TEST_MOCK(marks_and_held_waits_are_not_moved),
        TEST_MOCK(a_made_up_release_does_not_overtake_a_wait),
        TEST_MOCK(forgotten_locks_are_counted),
        TEST_MOCK(frames_go_on_the_thread_that_is_named),
        TEST_PROTOCOLS(images_find_their_frames),
        TEST_MOCK(more_names_than_can_be_asked_at_once),
        TEST_MOCK(any_number_of_locations_can_be_made),
        TEST_PROTOCOLS(any_number_of_stacks_stay_with_their_zones),
        TEST_MOCK(endless_depth_and_threads_take_bounded_memory),
        TEST_PROTOCOLS(mutated_streams_give_sound_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
