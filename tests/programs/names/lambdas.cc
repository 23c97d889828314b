// Lambdas and local classes, which allocate a different number of times each.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <thread>

void *volatile keep;
static int items[100];

#define ALLOCATE(count)                                                                            \
	for (volatile int i = 0; i < (count); i = i + 1)                                           \
	keep = malloc(8)

static auto at_top = [] { ALLOCATE(7); };

__attribute__((noinline)) void load()
{
	std::for_each(items, items + 100, [](int) { keep = malloc(8); });
	std::for_each(items, items + 50, [](int) { ALLOCATE(4); });
}

namespace shop
{
__attribute__((noinline)) void save()
{
	struct Writer {
		void operator()(int) const
		{
			ALLOCATE(3);
		}
	};
	std::for_each(items, items + 100, Writer());
}
} // namespace shop

__attribute__((noinline)) void start_upload()
{
	std::thread([] { ALLOCATE(500); }).join();
}

__attribute__((noinline)) void run(const std::function<void()> &job)
{
	job();
	keep = nullptr;
}

int main()
{
	load();
	shop::save();
	start_upload();
	run([] { ALLOCATE(600); });
	at_top();
}
