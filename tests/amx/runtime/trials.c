/* Calls the generated programs that `trials.h` lists, and prints a checksum after each. */
#include "harness.h"
#include <stdlib.h>

typedef void program(char *memory, int m, int m4, int n, int n4);
struct trial {
  program *run;
  uint64_t salt;
  size_t bytes;
  int m, n;
};
#include "trials.h"

int clobber(int x);

int main(void) {
  for (const struct trial *t = trials; t < trials + sizeof trials / sizeof *trials; t++) {
    uint64_t *memory = malloc(t->bytes), state = t->salt;
    for (size_t i = 0; i < t->bytes / 8; i++) {
      state = state * 6364136223846793005u + 1;
      memory[i] = state ^ state >> 32;
    }
    clobber(0);
    dirty_stack();
    t->run((char *)memory, t->m, 4 * t->m, t->n, 4 * t->n);
    print_checksum((char *)memory, t->bytes);
    free(memory);
  }
}
