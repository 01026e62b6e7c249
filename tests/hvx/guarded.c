// Runs kernels before and after the pass, between pages that fault, and compares the memory.
// Freestanding Hexagon Linux. `trials.h` is generated: it declares the kernels and lists the trials.
// Each trial's number is written before it runs, so the last one written is the one that failed.

typedef unsigned char byte;
typedef void kernel(byte *d, byte *a, byte *b, int turns);

struct trial {
  kernel *before, *after;
  int offsets[3], turns, at_top;
};

#include "trials.h"

enum { PAGE = 1 << 16, EDGE = 12 << 10, BUFFERS = 3 };
enum { WRITE = 64, EXIT = 93, MMAP = 222, MPROTECT = 226 };

void touch(byte *p) { *p += 77; }

static long system_call(long number, long a, long b, long c, long d) {
  register long r0 __asm__("r0") = a;
  register long r1 __asm__("r1") = b;
  register long r2 __asm__("r2") = c;
  register long r3 __asm__("r3") = d;
  register long r4 __asm__("r4") = -1;
  register long r5 __asm__("r5") = 0;
  register long r6 __asm__("r6") = number;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6) : "memory");
  return r0;
}

// Buffers lie within EDGE bytes of one end of their pages; `side` is where those bytes start.
static unsigned *edge(byte *arena, int buffer, int side) {
  return (unsigned *)(arena + (2 * buffer + 1) * PAGE + side);
}

static unsigned checksum_after(kernel *run, const struct trial *trial, byte *arena) {
  int side = trial->at_top ? PAGE - EDGE : 0;
  unsigned state = 1;
  for (int buffer = 0; buffer < BUFFERS; buffer++)
    for (int i = 0; i < EDGE / 4; i++) {
      state = state * 69069 + 1;
      edge(arena, buffer, side)[i] = state ^ state >> 13;
    }
  run(arena + trial->offsets[0], arena + trial->offsets[1], arena + trial->offsets[2], trial->turns);
  for (int buffer = 0; buffer < BUFFERS; buffer++)
    for (int i = 0; i < EDGE / 4; i++) state = (state << 5 | state >> 27) * 69069 + edge(arena, buffer, side)[i];
  return state;
}

void _start(void) {
  byte *arena = (byte *)system_call(MMAP, 0, (2 * BUFFERS + 1) * PAGE, 0, 0x22);
  for (int buffer = 0; buffer < BUFFERS; buffer++) system_call(MPROTECT, (long)edge(arena, buffer, 0), PAGE, 3, 0);
  for (unsigned number = 0; number < sizeof trials / sizeof *trials; number++) {
    const struct trial *trial = &trials[number];
    system_call(WRITE, 1, (long)&number, sizeof number, 0);
    if (checksum_after(trial->before, trial, arena) != checksum_after(trial->after, trial, arena))
      system_call(EXIT, 1, 0, 0, 0);
  }
  system_call(EXIT, 0, 0, 0, 0);
}
