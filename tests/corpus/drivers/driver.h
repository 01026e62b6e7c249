// What the drivers share. It needs so little of the C library that `hexagon.c` can stand in for it.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void say(int file, const char *text) { write(file, text, strlen(text)); }

#define CHECK(condition) ((condition) ? (void)0 : (say(2, "failed: " #condition "\n"), _exit(1)))

// Prints a line that depends on every byte.
static void digest(const void *data, size_t size) {
  unsigned hash = size;
  for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)data)[i]) * 16777619;
  char line[10] = "        \n";
  for (int i = 0; i < 8; i++) line[i] = "0123456789abcdef"[hash >> 4 * i & 15];
  say(1, line);
}

static unsigned below(unsigned limit) {
  static unsigned state = 1;
  state = state * 69069 + 1;
  return (state >> 10) % limit;
}
