// usage: until_refused ROUNDS. Allocates in every common form in two threads, and then until small
// requests fail. Prints the number and bytes of the allocations that succeeded.
#include <sys/resource.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

static std::atomic<size_t> count, bytes;

static void *booked(void *block, size_t size)
{
	asm volatile("" : : "r"(block) : "memory");
	count += block != nullptr;
	bytes += block != nullptr ? size : 0;
	return block;
}

static void work(long rounds)
{
	void *volatile none = nullptr;

	for (long i = 0; i < rounds; i++) {
		const auto size = static_cast<size_t>(i % 3000);
		void *grown = booked(realloc(none, size + 1), size + 1);

		free(booked(malloc(size), size));
		free(booked(calloc(3, size), 3 * size));
		free(booked(realloc(grown, size + 50), size + 50));
		operator delete(booked(operator new(size + 1), size + 1));
		free(none);
	}
}

int main(int, char **argv)
{
	const long rounds = strtol(argv[1], nullptr, 10);
	const rlimit limit = {1, 1};
	std::thread other(work, rounds);

	work(rounds);
	other.join();
	(void)fputs("books ", stdout);
	setrlimit(RLIMIT_DATA, &limit);
	for (long refused = 0; refused < rounds;)
		refused += booked(malloc(100), 100) == nullptr;
	printf("%zu %zu\n", count.load(), bytes.load());
}
