// bf16 with a loop-invariant operand and two accumulators that share one zero.
#include "amx.h"

KERNEL {
  in += BF16;
  tile weights = LOAD(8, n, 100);
  tile top = tile_zero(m, n), bottom = top;
  for (int i = 0; i < trips; i++) {
    top = tile_dpbf16ps(m, n, 32, top, LOAD(m, 32, i), weights);
    bottom = tile_dpbf16ps(m, n, 32, bottom, LOAD(m, 32, 32 + i), LOAD(8, n, 64 + i));
  }
  STORE(m, n, 0, top);
  STORE(m, n, 1, bottom);
}
