/*
 * Six shapes of live bytes over argv[1] milliseconds, of which two are leaks. They follow the
 * clock, so they keep their shapes on a busy machine. All is freed at the end.
 */
#include <time.h>

#include "memory/planted.h"

#define MOST 2000
#define BLOCK 1000

struct pile {
	void *blocks[MOST];
	int count;
};

#define SHAPE(name)                                                                                \
	static struct pile name##_pile;                                                            \
	APART static void name(int count)                                                          \
	{                                                                                          \
		struct pile *pile = &name##_pile;                                                  \
                                                                                                   \
		while (pile->count < count)                                                        \
			pile->blocks[pile->count++] = malloc(BLOCK);                               \
		while (pile->count > count)                                                        \
			free(pile->blocks[--pile->count]);                                         \
	}

SHAPE(leak)
SHAPE(slow_in_noise)
SHAPE(warming_cache)
SHAPE(sawtooth)
SHAPE(noise)
SHAPE(single_step)

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
	const double start = now_ms();
	const double length = argc > 1 ? atof(argv[1]) : 3000;

	for (double part = 0; part < 1; part = (now_ms() - start) / length) {
		const int tooth = (int)(part * 4000) % 100;

		leak((int)(part * 1000));
		slow_in_noise((int)(part * 800) + tooth);
		warming_cache(part < 0.2 ? (int)(part * 7500) : 1500);
		sawtooth(tooth < 50 ? 0 : tooth * 15);
		noise(rand() % 2 * (rand() % 200));
		single_step(part < 0.55 ? 10 : 1900);
		usleep(2000);
	}
	leak(0);
	slow_in_noise(0);
	warming_cache(0);
	single_step(0);
	return 0;
}
