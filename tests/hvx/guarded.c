// Runs kernels before and after the pass, between pages that fault, and writes a checksum of
// memory after each.
// Freestanding Hexagon Linux. `trials.h` is generated: it gives EDGE, the kernels and the trials.

typedef unsigned char byte;
typedef void kernel(byte *d, byte *a, byte *b, int turns);

struct trial {
  kernel *before, *after;
  int offsets[3], turns, at_top;
};

#include "trials.h"

enum { PAGE = 1 << 16, BUFFERS = 3 };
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

// Buffers lie within EDGE bytes of one end of their pages.
static unsigned checksum_after(kernel *run, const struct trial *trial, byte *arena) {
  unsigned first = PAGE + (trial->at_top ? PAGE - EDGE : 0), checksum = 0;
  for (unsigned start = first; start < 2 * BUFFERS * PAGE; start += 2 * PAGE)
    for (unsigned at = start; at < start + EDGE; at++) arena[at] = (at * 0x2f6b9d35 >> 19) ^ at >> 5;
  run(arena + trial->offsets[0], arena + trial->offsets[1], arena + trial->offsets[2], trial->turns);
  for (unsigned start = first; start < 2 * BUFFERS * PAGE; start += 2 * PAGE)
    for (unsigned at = start; at < start + EDGE; at++) checksum = checksum * 69069 + arena[at];
  return checksum;
}

void _start(void) {
  byte *arena = (byte *)system_call(MMAP, 0, (2 * BUFFERS + 1) * PAGE, 0, 0x22);
  for (int buffer = 0; buffer < BUFFERS; buffer++)
    system_call(MPROTECT, (long)(arena + (2 * buffer + 1) * PAGE), PAGE, 3, 0);
  for (const struct trial *trial = trials; trial < trials + sizeof trials / sizeof *trials; trial++) {
    unsigned checksums[] = {checksum_after(trial->before, trial, arena), checksum_after(trial->after, trial, arena)};
    system_call(WRITE, 1, (long)checksums, sizeof checksums, 0);
  }
  system_call(EXIT, 0, 0, 0, 0);
}
