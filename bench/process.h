/* Running commands, and what they cost. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <sys/types.h>

typedef struct {
    double wall_s, cpu_s; /* the CPU time includes the command's children */
    double peak_mib;      /* each process's own peak, added up: shared pages count twice */
    double second_cpu_s, second_peak_mib; /* the second command's share of those */
    char output[4096];                    /* the start of its standard output */
} cost;

/* Runs one or two commands (null-ended; `second` may be null) side by side, until both have ended.
 * A first word that holds "=" is a variable for the environment. If either fails, so does this
 * program. The output is the first command's. */
cost run_together(const char *const *first, const char *const *second);

#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run_together(COMMAND(__VA_ARGS__), NULL)

/* Starts one such command, on these standard streams, and does not wait. */
pid_t start_command(const char *const *command, int input, int output, int errors);

double now_s(void);

/* The number that follows `key` in a command's output; infinity if it is not there. */
double figure_after(const char *text, const char *key);

/* Moves this process to a network of its own with only loopback, or exits. */
void leave_network(void);

#endif
