#include <cstdio>

#include "primes.h"

int main() {
  for (int number = 0; number < LIMIT; ++number) {
    if (is_prime(number)) std::printf("%d ", number);
  }
}
