#include "../src/primes.h"

int main() { return is_prime(7) && !is_prime(9) && !is_prime(1) ? 0 : 1; }
