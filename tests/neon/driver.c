// Reads `src`, calls each function of kernels.h with each count, and prints what each wrote.
// Its code has a section of its own, so that .text holds the kernels alone.
#include <stdint.h>

#pragma clang section text = ".driver"

typedef void kernel(uint8_t *dst, const uint8_t *src, int n);
#include "kernels.h"

#define COUNT(array) (sizeof array / sizeof *array)

static uint8_t src[SIZE] __attribute__((aligned(64)));
static uint8_t dst[COUNT(kernels)][COUNT(turns)][SIZE] __attribute__((aligned(64)));

#ifdef __aarch64__
enum { READ = 63, WRITE = 64, EXIT = 93 };
#define REG(arm, aarch64) __asm__(aarch64)
#else
enum { READ = 3, WRITE = 4, EXIT = 1 };
#define REG(arm, aarch64) __asm__(arm)
#endif

static void system_call(long number, long a, long b, long c) {
  register long r0 REG("r0", "x0") = a;
  register long r1 REG("r1", "x1") = b;
  register long r2 REG("r2", "x2") = c;
  register long nr REG("r7", "x8") = number;
  __asm__ volatile("svc #0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(nr) : "memory");
}

// ARM unwind tables refer to these; nothing unwinds.
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}

void _start(void) {
  system_call(READ, 0, (long)src, SIZE);
  for (unsigned k = 0; k < COUNT(kernels); k++) {
    for (unsigned t = 0; t < COUNT(turns); t++) kernels[k](dst[k][t], src, turns[t]);
    system_call(WRITE, 1, (long)dst[k], sizeof dst[k]);
  }
  system_call(EXIT, 0, 0, 0);
}
