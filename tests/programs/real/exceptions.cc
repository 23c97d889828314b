// Exceptions from the standard library, from constructors, nested, and across threads.
#include <cstdio>
#include <functional>
#include <future>
#include <stdexcept>
#include <string>
#include <vector>

static long alive;

struct Fragile {
	std::string name;

	explicit Fragile(int number) : name(40, 'x')
	{
		if (number % 5 == 4)
			throw std::invalid_argument(name);
		alive++;
	}

	~Fragile()
	{
		alive--;
	}
};

static int descend(int depth, const std::function<int()> &bottom)
{
	Fragile held(0);

	try {
		return depth == 0 ? bottom() : descend(depth - 1, bottom) + 1;
	} catch (const std::out_of_range &) {
		std::throw_with_nested(std::runtime_error("at " + std::to_string(depth)));
	}
}

int main()
{
	const std::function<int()> jobs[] = {
		[] { return std::stoi("none"); },
		[] { return std::vector<int>(3).at(7); },
		[] { return int(Fragile(4).name.size()); },
		[] { return std::async(std::launch::async, [] { return std::stoi(""); }).get(); },
		[] { return 1; },
	};
	size_t letters = 0;

	for (int i = 0; i < 100; i++) {
		try {
			letters += descend(i % 7, jobs[i % 5]);
		} catch (const std::exception &error) {
			letters += std::string(error.what()).size();
		}
	}
	std::printf("%zu %ld\n", letters, alive);
}
