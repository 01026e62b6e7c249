// Everyday kernels, for counting packets. Each makes n bytes of d, and may read 4n of a and b.

typedef unsigned char byte;
#define VECTOR(name, element, size) \
  typedef element name __attribute__((vector_size(size), aligned(sizeof(element)), may_alias))
VECTOR(bytes, byte, 128);
VECTOR(shorts, short, 128);
VECTOR(ints, int, 128);
VECTOR(half, byte, 64);
VECTOR(pair, short, 256);

#define AT(type, address) (*(type *)(address))
#define MAX __builtin_elementwise_max
#define JOIN(a, b) a##_##b
#define NAMED(side, name) JOIN(side, name)
#define KERNEL(name, step)                                                                    \
  void NAMED(SIDE, name)(byte *restrict d, byte *restrict a, byte *restrict b, int n) {       \
    _Pragma("nounroll") for (int i = 0; i < n; i += step)
#define END }

KERNEL(invert, 128) { AT(bytes, d + i) = ~AT(bytes, a + i); } END

KERNEL(blend, 256) {
  AT(shorts, d + i) = AT(shorts, a + i) + AT(shorts, b + i);
  AT(shorts, d + i + 128) = AT(shorts, a + i + 128) + AT(shorts, b + i + 128);
} END

KERNEL(accumulate, 128) { AT(ints, d + i) += AT(ints, a + i); } END

KERNEL(gradient, 128) { AT(shorts, d + i) = AT(shorts, a + i + 4) - AT(shorts, a + i); } END

KERNEL(smooth, 128) {
  AT(shorts, d + i) = AT(shorts, a + i) + AT(shorts, a + i + 2) + AT(shorts, a + i + 4) + AT(shorts, a + i + 6);
} END

KERNEL(dilate, 128) {
  byte *top = a + i, *bottom = top + n + 3;
  AT(bytes, d + i) = MAX(MAX(AT(bytes, top), AT(bytes, top + 1)), MAX(AT(bytes, bottom), AT(bytes, bottom + 1)));
} END

KERNEL(pool, 128) {
  byte *from = a + 4 * i;
  AT(ints, d + i) = MAX(MAX(AT(ints, from), AT(ints, from + 128)), MAX(AT(ints, from + 256), AT(ints, from + 384)));
} END

KERNEL(wide, 256) { AT(pair, d + i) = AT(pair, a + i) - AT(pair, b + i); } END

KERNEL(narrow, 128) {
  half low = AT(half, a + i), high = AT(half, a + i + 64);
  AT(half, d + i) = low + high;
  AT(half, d + i + 64) = low - high;
} END

KERNEL(records, 128) {
  byte *record = a + i / 128 * 396 + 12;
  AT(ints, d + i) = AT(ints, record) + AT(ints, record + 128) - AT(ints, record + 256);
} END
