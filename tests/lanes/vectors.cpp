// Vector code with dead lanes, among exceptions and a switch.
#include <cstdio>

typedef unsigned four __attribute__((ext_vector_type(4)));
typedef unsigned long long two __attribute__((ext_vector_type(2)));

struct Halves {
  double low, high;
};

__attribute__((noinline)) static Halves halves(unsigned x) {
  if (x % 7 == 3) throw x;
  return {x / 2.0, x * 2.0};
}

__attribute__((noinline)) static unsigned mix(four v, unsigned turns) {
  for (unsigned turn = 0; turn < turns; turn++) {
    v.w = v.w * v.w + v.x;
    v.xy = v.yx + v.zz;
    switch (turn % 5) {
    case 0:
    case 1: v /= (four){1, 3, 5, 7}; break;
    case 2: v = (four)((two)v.xyzz + (two){11, 13}); break;
    default: v = (v & (four){~0u, 0, 255, 0}) + 9;
    }
    try {
      v.z += halves(v.x).low;
    } catch (unsigned thrown) {
      v.y ^= thrown;
    }
  }
  return v.x;
}

int main(int count, char **) {
  for (unsigned turns = count; turns < 40; turns++)
    std::printf("%u\n", mix((four){turns, 100, 2000, 30000}, turns));
}
