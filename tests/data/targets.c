// Constructs that each take their own form in MIR. It is only compiled.

typedef int four __attribute__((vector_size(16)));
extern int outside(int, int);
volatile long shared;

int jump_table(int x, int y) {
  switch (x) {
  case 0: return y * 3;
  case 1: return outside(y, x);
  case 2: return y / 7;
  case 3: case 9: return y ^ 21;
  case 4: y += shared; // Falls through.
  case 5: return y << x;
  case 7: __builtin_unreachable();
  default: return -1;
  }
}

long long loop(const short *p, int n, double *d) {
  long long sum = 0;
  for (int i = 0; i < n && sum <= 1000; i++) {
    if (p[i] < 0) continue;
    sum += p[i] * (long long)i;
    d[i] = d[i] * 1.5 + sum;
  }
  return sum;
}

void vectors(four *a, int n) {
  four sum = {1, 2, 3, 4};
  while (n--) sum = sum * a[n] + (sum >> 1);
  *a = sum;
}

#ifndef __AMDGPU__
int assembly(int x, int *counter) {
  __asm__ volatile("" : "+r"(x) : : "memory");
  return __sync_fetch_and_add(counter, x);
}

int computed_goto(int x) {
  static void *labels[] = {&&even, &&odd};
  goto *labels[x & 1];
even:
  return outside(1, x);
odd:
  return 2;
}
#endif
