/*
 * A JIT of sorts: calls `target` through each of three pieces of generated code, 1, 2 and 3 times.
 * It prints its pid, and writes standard input to its perf map with each
 * @0, @1 and @2 replaced by that piece's address.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PIECE_BYTES 16

#ifdef __x86_64__
static const char piece[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
typedef void generated(void (*call)(void));
#else
static const char piece[] = "\x55\x89\xe5\xff\xd1\x5d\xc3";
typedef __attribute__((fastcall)) void generated(void (*call)(void));
#endif

static volatile int calls;

__attribute__((noipa)) void target(void)
{
	calls++;
}

int main(void)
{
	char *guard = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *code = guard + 4096;
	char path[64];

	/* The first piece's call ends within a long call's length of memory that cannot be read. */
	(void)mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
	(void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	for (int byte; (byte = getchar()) != EOF;) {
		if (byte == '@')
			(void)fprintf(
				map, "%jx",
				(uintmax_t)(uintptr_t)(code + (getchar() - '0') * PIECE_BYTES));
		else
			(void)putc(byte, map);
	}
	for (int i = 0; i < 3; i++) {
		memcpy(code + i * PIECE_BYTES, piece, sizeof(piece));
		for (int k = 0; k <= i; k++)
			((generated *)(code + i * PIECE_BYTES))(target);
	}
	printf("%d\n", getpid());
	return fclose(map);
}
