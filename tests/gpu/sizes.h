/* What the scenes do and the tests expect. */
#ifndef TESTS_GPU_SIZES_H
#define TESTS_GPU_SIZES_H

enum { ROUNDS = 30, THREADS = 4, THREAD_ROUNDS = 50, STORM_ROUNDS = 5000 };
enum { NO_GPU = 77 }; /* an exit status */

#endif
