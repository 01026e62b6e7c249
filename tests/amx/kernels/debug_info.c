// DBG_VALUEs name tile registers, inside and outside the defining block.
#include "amx.h"

KERNEL {
  tile c = LOAD(m, 64, 100);
  tile b = LOAD(16, 64, 101);
  for (int i = 0; i < trips; i++) {
    tile a = LOAD(m, 64, i);
    if (bits >> i & 1) {
      tile alias = a;
      c = tile_dpbssd(m, 64, 64, c, alias, b);
    }
    STORE(m, 64, 1 + i, a);
  }
  STORE(m, 64, 0, c);
}
