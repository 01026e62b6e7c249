// A GEMM whose last row and column of tiles are smaller. The outer loops compute the shapes.
#include "amx.h"

KERNEL {
  int height = 16 + m, width = 64 + n;
  for (int i = 0; i < height; i += 16) {
    short rows = height - i < 16 ? height - i : 16;
    for (int j = 0; j < width; j += 64) {
      short bytes = width - j < 64 ? width - j : 64;
      char *cell = out + i * 128 + j;
      tile c = tile_load(rows, bytes, cell, 128);
      for (int p = 0; p < trips; p++) {
        tile a = tile_load(rows, 64, in + i * 1024 + p * 64, 1024);
        tile b = tile_load(16, bytes, in + 64 * SLOT + p * 16 * 128 + j, 128);
        c = tile_dpbsud(rows, bytes, 64, c, a, b);
      }
      tile_store(rows, bytes, cell, 128, c);
    }
  }
}
