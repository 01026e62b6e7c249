// What zstd and libwebp need of a C library and of the compiler's, which Debian lacks for Hexagon.
// The floating-point functions are rough. They only steer an encoder, and both builds share them.

#include <stddef.h>
#include <stdint.h>

static long system_call(long number, long a, long b, long c) {
  register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  register long r6 __asm__("r6") = number;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r6) : "memory");
  return r0;
}

long write(int file, const void *data, size_t size) { return system_call(64, file, (long)data, size); }
void _exit(int status) { system_call(93, status, 0, 0); }
int main(void);
void _start(void) { _exit(main()); }

// Blocks start at varying places within a vector, and are never used again.
void *malloc(size_t size) {
  static uint64_t heap[32 << 20], *next = heap;
  size_t words = size / 8 + 3;
  return words > heap + sizeof heap / 8 - next ? NULL : (next += words) - words;
}
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void *block) {}

void *memmove(void *to, const void *from, size_t size) {
  for (size_t n = 0; n < size; n++) {
    size_t i = to < from ? n : size - 1 - n;
    ((char *)to)[i] = ((const char *)from)[i];
  }
  return to;
}
void *memcpy(void *, const void *, size_t) __attribute__((alias("memmove")));
void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *, const void *, size_t)
    __attribute__((alias("memmove")));

void *memset(void *to, int byte, size_t size) {
  while (size--) ((char *)to)[size] = byte;
  return to;
}

int memcmp(const uint8_t *a, const uint8_t *b, size_t size) {
  for (; size--; a++, b++)
    if (*a != *b) return *a - *b;
  return 0;
}

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

void qsort(char *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  for (char *next = items; next < items + count * size; next += size)
    for (char *at = next; at > items && compare(at - size, at) > 0; at -= size)
      for (char *a = at - size, *b = at, old; a < at; a++, b++) old = *a, *a = *b, *b = old;
}

uint64_t __hexagon_udivdi3(uint64_t a, uint64_t b) {
  uint64_t quotient = 0;
  for (int bit = __builtin_clzll(b) - __builtin_clzll(a | 1); bit >= 0; bit--)
    if (a >= b << bit) a -= b << bit, quotient |= 1ull << bit;
  return quotient;
}
int64_t __hexagon_divdi3(int64_t a, int64_t b) {
  uint64_t size = __hexagon_udivdi3(a < 0 ? -a : a, b < 0 ? -b : b);
  return (a ^ b) < 0 ? -size : size;
}
uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b) { return a - __hexagon_udivdi3(a, b) * b; }
uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b) { return __hexagon_udivdi3(a, b); }
uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b) { return __hexagon_umoddi3(a, b); }
int32_t __hexagon_divsi3(int32_t a, int32_t b) { return __hexagon_divdi3(a, b); }
int32_t __hexagon_modsi3(int32_t a, int32_t b) { return a - __hexagon_divdi3(a, b) * b; }

// The bits of a float are nearly its logarithm.
typedef union { float value; int32_t bits; } Float;
enum { ONE = 127 << 23 };

float __hexagon_divsf3(float a, float b) {
  float inverse = (Float){.bits = 2u * ONE - (Float){b}.bits}.value;
  for (int i = 0; i < 4; i++) inverse *= 2 - b * inverse;
  return a * inverse;
}
double __hexagon_divdf3(double a, double b) { return __hexagon_divsf3(a, b); }
double __hexagon_muldf3(double a, double b) {
  volatile float product = (float)a * (float)b;
  return product;
}
float logf(float x) { return ((Float){x}.bits - ONE) * 8.263e-8f; }
float expf(float x) { return (Float){.bits = ONE + (int32_t)(x * 12102203)}.value; }
double log(double x) { return logf(x); }
double log10(double x) { return logf(x) * 0.4343f; }
double pow(double x, double y) { return x == 0 ? 0 : expf(logf(x) * (float)y); }
float floorf(float x) { return (int32_t)x - ((int32_t)x > x); }
float ceilf(float x) { return -floorf(-x); }
float __hexagon_sqrtf(float x) { return pow(x, 0.5); }
float sqrtf(float) __attribute__((alias("__hexagon_sqrtf")));
