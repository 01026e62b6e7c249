// Tiles meet what destroys them and is no plain call, and one is uninitialised behind a test.
#include "amx.h"

__attribute__((noinline)) static void jump_back(void **buffer) {
  clobber(0);
  __builtin_longjmp(buffer, 1);
}

__attribute__((noinline)) static void jumps(const char *in, char *out, short m, short n) {
  void *buffer[5];
  STORE(m, n, 0, LOAD(m, n, 0));
  if (!__builtin_setjmp(buffer))
    jump_back(buffer);
  STORE(m, n, 1, LOAD(m, n, 1));
}

KERNEL {
  jumps(in, out, m, n);

  tile kept = LOAD(m, n, 2);
#ifndef SCALAR
  __asm__ volatile("\n\ttilezero %%tmm0" : : : "tmm0");
#endif
  STORE(m, n, 2, kept);
#ifndef SCALAR
  __builtin_ia32_tilerelease();
#endif
  STORE(m, n, 3, LOAD(m, n, 3));

  tile perhaps;
  if (m % 4 == 0)
    perhaps = LOAD(4, m, 4);
  if (clobber(m) % 4 == 0)
    STORE(4, m, 4, perhaps);
}
