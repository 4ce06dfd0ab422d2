#include "query/topology.h"

tl_text tl_topology_of(const tl_processes *processes, uint32_t process) {
    const tl_roster *roster = &processes->trace->processes;
    uint32_t host = tl_processes_kinship(processes, process)->host;
    tl_text topology = tl_processes_fact(processes, process, TL_FACT_TOPOLOGY);
    for (size_t i = 0; i < tl_roster_count(roster) && !topology.size; i++) {
        uint32_t other = tl_roster_at(roster, i)->id;
        if (!host || tl_processes_kinship(processes, other)->host == host)
            topology = tl_processes_fact(processes, other, TL_FACT_TOPOLOGY);
    }
    return topology;
}

/* Takes what comes before the next `separator`, and that too, from the front of `rest`. */
static tl_text take_until(tl_text *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    tl_text taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t size = taken.size + (end != NULL);
    *rest = (tl_text){rest->data + size, rest->size - size};
    return taken;
}

bool tl_topology_place(tl_text topology, uint32_t cpu, uint64_t *package, uint64_t *core) {
    for (; cpu && topology.size; cpu--)
        (void)take_until(&topology, ' ');
    if (!topology.size)
        return false;
    tl_text word = take_until(&topology, ' ');
    return tl_fact_number(take_until(&word, ':'), package) && tl_fact_number(word, core);
}
