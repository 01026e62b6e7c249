/* What the two main programs share. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Makes a forgotten initialisation of a stack slot visible. */
__attribute__((noinline)) static void dirty_stack(void) {
  char junk[256 * 1024];
  memset(junk, 0xa5, sizeof junk);
  __asm__ volatile("" : : "r"(junk) : "memory");
}

/* Flushes, so that the number of lines tells which run faulted. */
static void print_checksum(const char *memory, size_t bytes) {
  uint64_t sum = 0, word;
  for (size_t i = 0; i < bytes; i += 8) {
    memcpy(&word, memory + i, 8);
    sum = (sum ^ sum >> 29 ^ word) * 0x9e3779b97f4a7c15u;
  }
  printf("%llu\n", (unsigned long long)sum);
  fflush(stdout);
}
