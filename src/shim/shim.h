/* The shared object that `tickline run --memory` preloads: the malloc family, in front of whichever
 * allocator the program has, and a copy of the library, of which it exports nothing. */
#ifndef TL_SHIM_SHIM_H
#define TL_SHIM_SHIM_H

/* What the recorder tells it, and the pool that it records. */
#define TL_SHIM_DEPTH_VARIABLE "TICKLINE_MEMORY_STACKS"
#define TL_SHIM_POOL "malloc"

enum { TL_SHIM_USUAL_DEPTH = 64 };

#endif
