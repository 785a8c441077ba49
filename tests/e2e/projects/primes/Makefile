LIMIT ?= 10

out/primes: src/main.cpp src/primes.h
	mkdir -p out && $(CXX) -DLIMIT=$(LIMIT) -o $@ $<

check: out/primes
	$(CXX) -o out/check tests/check.cpp && out/check && echo passed
