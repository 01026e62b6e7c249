// Compresses with each strategy, with and without a dictionary, and gets the same bytes back.

#include "driver.h"
#include "zstd.h"

enum { SIZE = 200000, DICTIONARY = 3000 };
static unsigned char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

int main(void) {
  for (unsigned at = 0; at < SIZE;) {
    unsigned back = at > 100 && below(3) ? 1 + below(below(2) ? 100 : at) : 0;
    for (unsigned n = 1 + below(back ? 40 : 12); n && at < SIZE; n--, at++)
      text[at] = back ? text[at - back] : 'a' + below(1 + below(60));
  }
  ZSTD_CCtx *packer = ZSTD_createCCtx();
  ZSTD_DCtx *unpacker = ZSTD_createDCtx();
  for (int strategy = ZSTD_fast; strategy <= ZSTD_btultra2; strategy++)
    for (int variant = 0; variant < 3; variant++) {
      size_t size = variant == 1 ? 9000 : SIZE, prefix = variant == 1 ? DICTIONARY : 0;
      ZSTD_CCtx_setParameter(packer, ZSTD_c_strategy, strategy);
      ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
      ZSTD_CCtx_setParameter(packer, ZSTD_c_minMatch, 3 + below(5));
      ZSTD_CCtx_setParameter(packer, ZSTD_c_enableLongDistanceMatching, variant == 2);
      ZSTD_CCtx_refPrefix(packer, text, prefix);
      size_t length = ZSTD_compress2(packer, packed, sizeof packed, text + prefix, size);
      CHECK(!ZSTD_isError(length) && length < size / 2);
      memset(unpacked, 0, SIZE);
      ZSTD_DCtx_refPrefix(unpacker, text, prefix);
      CHECK(ZSTD_decompressDCtx(unpacker, unpacked, SIZE, packed, length) == size);
      CHECK(!memcmp(unpacked, text + prefix, size));
      digest(packed, length);
    }
  return 0;
}
