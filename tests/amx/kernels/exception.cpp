// Tiles are live from two invokes into one landing pad, where they meet in a PHI.
#include "amx.h"

__attribute__((noinline)) static void throw_if(int condition) {
  if (clobber(condition))
    throw condition;
}

KERNEL {
  tile c = LOAD(m, n, 100), b = LOAD(16, n, 101);
  for (int i = 0; i < trips; i++) {
    try {
      c = tile_dpbssd(m, n, 64, c, LOAD(m, 64, i), b);
      throw_if((bits >> i & 3) == 1);
      c = tile_dpbuud(m, n, 64, c, LOAD(m, 64, 16 + i), b);
      throw_if((bits >> i & 3) == 2);
    } catch (...) {
      STORE(m, n, 1 + i, c);
      c = tile_dpbsud(m, n, 64, c, LOAD(m, 64, 32 + i), b);
    }
  }
  STORE(m, n, 0, c);
}
