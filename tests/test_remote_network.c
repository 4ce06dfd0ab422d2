/* Recording from another machine, played by two network namespaces with a cable between them and
 * no way out. Whatever uses an address beyond loopback, or announces itself, is tested here. */
#include "support_remote.h"

#define TOKEN "TICKLINE_TOKEN=secret"

/* Each namespace lasts as long as a process that waits for its input to end. */
static process *near, *far;

#define IN(side)                                                                                   \
    "nsenter", "-t", format("%d", (side)->id), "-U", "-n", "--preserve-credentials", "--"
#define HOLD "sh", "-c", "echo ready; exec cat"

static void run_in(const process *side, const char *script) {
    assert_exit(RUN(IN(side), "sh", "-ec", script), 0);
}

static void lay_the_cable(void) {
    process *trial = RUN("unshare", "-rn", "ip", "link", "add", "name", "one", "type", "veth",
                         "peer", "name", "two");
    if (trial->status != 0) {
        print_message("skipped: no network namespace with a veth pair can be made here: %s\n",
                      trial->errors[0] ? trial->errors : "unshare is missing");
        skip();
    }
    near = start(WORDS("unshare", "-rn", HOLD));
    await_output(near, "ready");
    far = start(WORDS(IN(near), "unshare", "-n", HOLD));
    await_output(far, "ready");
    run_in(near, format("ip link add name cable type veth peer name cable netns %d", far->id));
    for (int host = 1; host <= 2; host++)
        run_in(host == 1 ? near : far,
               format("ip link set lo up; ip link set cable up; ip addr add 10.7.0.%d/24 dev cable",
                      host));
}

static bool add_ipv6(void) {
    if (RUN(IN(near), "sh", "-c", "ip addr add fd07::1/64 dev cable nodad")->status != 0) {
        print_message("IPv6 is left out: this machine has none\n");
        return false;
    }
    run_in(far, "ip addr add fd07::2/64 dev cable nodad");
    return true;
}

static void take_up_the_cable(void) {
    assert_exit(finish(far), 0);
    assert_exit(finish(near), 0);
}

static void addresses_of_both_families_need_the_token(void **state) {
    (void)state;
    lay_the_cable();
    bool has_ipv6 = add_ipv6();
    static const struct {
        const char *listen, *target;
    } ways[] = {{"10.7.0.2:7000", "10.7.0.2:7000"},
                {"0.0.0.0:7000", "10.7.0.2:7000"},
                {"[fd07::2]:7000", "[fd07::2]:7000"},
                {"[::]:7000", "[fd07::2]:7000"},
                {"[::]:7000", "10.7.0.2:7000"}};
    for (size_t i = 0; i < (has_ipv6 ? TL_COUNT(ways) : 2); i++) {
        const char *listen = format("TICKLINE_LISTEN=%s", ways[i].listen);
        assert_contains(assert_exit(RUN(listen, IN(far), subject, "has_no_socket"), 0)->errors,
                        "needs TICKLINE_TOKEN");
        served *program =
            SERVE(listen, TOKEN, "TICKLINE_WAIT_AT_START=forever", IN(far), subject, "brief");
        process *refused = RUN("TICKLINE_TOKEN=guess", IN(near), ATTACH_WORDS(ways[i].target));
        assert_contains(assert_exit(refused, 2)->errors, "has another TICKLINE_TOKEN");
        assert_exit(RUN(TOKEN, IN(near), ATTACH_WORDS(ways[i].target)), 0);
        assert_exit(finish(program->process), 0);
        assert_int_equal(number(assert_clean(), "zones"), 1001);
    }

    served *program = SERVE("TICKLINE_LISTEN=7000", IN(far), subject, "served");
    assert_contains(assert_exit(RUN(IN(near), ATTACH_WORDS("10.7.0.2:7000")), 2)->errors,
                    "refused");
    assert_exit(RUN(IN(far), ATTACH_WORDS("127.0.0.1:7000", "--seconds", "0.01")), 0);
    if (has_ipv6)
        assert_exit(RUN(IN(far), ATTACH_WORDS("[::1]:7000", "--seconds", "0.01")), 0);
    assert_exit(finish(program->process), 0);
    take_up_the_cable();
}

/* Two programs share the cut, since it takes seconds to notice. */
static void a_cut_link_is_resumed_or_else_leaves_a_file_that_opens(void **state) {
    (void)state;
    lay_the_cable();
    served *kept = SERVE("TICKLINE_LISTEN=10.7.0.2:7000", TOKEN, IN(far), subject, "served");
    served *lost = SERVE("TICKLINE_LISTEN=10.7.0.2:7001", TOKEN, IN(far), subject, "served");
    process *patient =
        start(WORDS(TOKEN, IN(near), ATTACH_WORDS("10.7.0.2:7000", "--reconnect", "10m")));
    process *hasty = start(WORDS(TOKEN, IN(near), TICKLINE, "attach", "10.7.0.2:7001", "-o",
                                 "cut.tick", "--reconnect", "0"));
    await_size(TRACE, 1);
    await_size("cut.tick", 1);
    tell(kept, "z");
    tell(lost, "zn");
    await_size("cut.tick", 1 << 20);

    run_in(far, "ip link set cable down");
    tell(kept, "zn");
    tell(lost, "zi");
    await_errors(patient, "is cut");
    assert_contains(assert_exit(finish(hasty), 2)->errors, "was cut");
    json_t *info = REPORT("info", "cut.tick", "--json");
    assert_true(json_is_false(json_object_get(info, "complete")));
    assert_int_equal(number(info, "zones"), 1000);

    run_in(far, "ip link set cable up");
    await_errors(patient, "reconnected");
    tell(kept, "z");
    detach(patient);
    assert_int_equal(number(assert_clean(), "zones"), 3000);
    assert_int_equal(number(INFO(), "messages"), 32);
    assert_exit(RUN(TOKEN, IN(near), ATTACH_WORDS("10.7.0.2:7001", "--seconds", "0.01")), 0);
    assert_clean();
    assert_string_equal(assert_exit(finish(kept->process), 0)->errors, "");
    assert_string_equal(assert_exit(finish(lost->process), 0)->errors, "");
    take_up_the_cable();
}

/* Each program as "address port", in order of port. */
static const char *programs_heard(process *listing, served *const *programs, size_t count) {
    const json_t *rows = parse_json(assert_exit(finish(listing), 0)->output);
    const char *all = "";
    for (size_t i = 0; i < count; i++) {
        for (size_t place = 0; place < json_array_size(rows); place++) {
            const json_t *row = json_array_get(rows, place);
            if (number(row, "pid") == programs[i]->process->id)
                all = format("%s%s %lld %s;", all, string(row, "address"), number(row, "port"),
                             string(row, "program"));
        }
    }
    return all;
}

static void programs_that_ask_to_are_found(void **state) {
    (void)state;
    lay_the_cable();
    if (!add_ipv6())
        skip();
    static const char *const addresses[] = {"10.7.0.2:7000", "[fd07::2]:7001", "[::]:7002", "7003",
                                            "0.0.0.0:7004"};
    served *programs[TL_COUNT(addresses)];
    for (size_t i = 0; i < TL_COUNT(addresses); i++)
        programs[i] =
            SERVE(format("TICKLINE_LISTEN=%s", addresses[i]), TOKEN,
                  i < 4 ? "TICKLINE_ANNOUNCE=1" : "TICKLINE_ANNOUNCE=", IN(far), subject, "served");
    static const char from_near[] =
        "10.7.0.2 7000 subject;fd07::2 7001 subject;10.7.0.2 7002 subject;";
    const char *from_far = format("%s127.0.0.1 7003 subject;", from_near), *heard[2];
    /* On a loaded machine a listing may miss one, but it never has one too many. */
    for (int attempt = 0; attempt < 10; attempt++) {
        process *listings[] = {start(WORDS(IN(near), TICKLINE, "ps", "--network", "--json")),
                               start(WORDS(IN(far), TICKLINE, "ps", "--network", "--json"))};
        for (size_t i = 0; i < 2; i++)
            heard[i] = programs_heard(listings[i], programs, TL_COUNT(programs));
        if (strlen(heard[0]) >= strlen(from_near) && strlen(heard[1]) >= strlen(from_far))
            break;
    }
    assert_string_equal(heard[0], from_near);
    assert_string_equal(heard[1], from_far);
    for (size_t i = 0; i < TL_COUNT(programs); i++)
        assert_string_equal(assert_exit(finish(programs[i]->process), 0)->errors, "");
    take_up_the_cable();
}

static void a_prefork_server_is_recorded_in_every_way(void **state) {
    (void)state;
    lay_the_cable();
    /* In a forked worker, LeakSanitizer complains that it cannot find the listener's thread. */
    served *server =
        SERVE("TICKLINE_LISTEN=10.7.0.2:7000", "TICKLINE_RING=1M", "ASAN_OPTIONS=detect_leaks=0",
              TOKEN, IN(far), PREFORK, "--workers", "3", "--rate", "500");
    process *recorder = start(WORDS(TOKEN, IN(near), ATTACH_WORDS("10.7.0.2:7000")));
    AWAIT(traced_so_far("processes") >= 4 && traced_so_far("zones") >= 500);
    const char *id = format("%d", server->process->id);
    assert_exit(RUN(IN(far), TICKLINE, "snapshot", id, "-o", "snapshot.tick"), 0);
    detach(recorder);
    assert_true(number(assert_clean(), "processes") >= 4);
    assert_int_equal(rename("snapshot.tick", TRACE), 0);
    assert_true(number(assert_clean(), "processes") >= 4);
    assert_true(count_of(STATS(), "handle") > 0);

    assert_int_equal(unlink(TRACE), 0);
    recorder = start(WORDS(IN(far), ATTACH_WORDS(id)));
    AWAIT(traced_so_far("processes") >= 4 && traced_so_far("zones") >= 100);
    detach(recorder);
    assert_clean();
    kill(server->process->id, SIGTERM);
    assert_string_equal(assert_exit(finish(server->process), 0)->errors, "");
    take_up_the_cable();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(addresses_of_both_families_need_the_token),
        TEST(a_cut_link_is_resumed_or_else_leaves_a_file_that_opens),
        TEST(programs_that_ask_to_are_found),
        TEST(a_prefork_server_is_recorded_in_every_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
