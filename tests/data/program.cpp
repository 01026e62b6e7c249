// Exceptions, virtual calls, atomics, loops and much of the standard library. Prints a checksum.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Step {
  virtual ~Step() = default;
  virtual unsigned next(unsigned n) const = 0;
};

struct Collatz : Step {
  unsigned next(unsigned n) const override {
    if (n == 1) throw std::range_error("done");
    return n % 2 ? 3 * n + 1 : n / 2;
  }
};

int main(int count, char **) {
  std::unique_ptr<Step> step = std::make_unique<Collatz>();
  std::map<std::string, std::vector<unsigned>> paths;
  std::atomic<unsigned> checksum{0};
  for (unsigned start = count; start < 60; start++) {
    auto &path = paths[std::to_string(start % 7)];
    try {
      for (unsigned n = start;; n = step->next(n)) path.push_back(n);
    } catch (const std::exception &) {
      std::sort(path.begin(), path.end());
    }
    for (unsigned n : path) checksum = checksum * 31 + n;
  }
  std::printf("%u\n", checksum.load());
}
