// Allocations that only the standard library makes, on behalf of known callers.
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace shop
{
struct Basket {
	std::vector<int> prices;
	std::map<int, std::string> names;

	__attribute__((noinline)) void reserve(int count)
	{
		prices.reserve(static_cast<size_t>(count));
	}

	__attribute__((noinline)) void label(int item)
	{
		names[item] = std::string(100, 'x');
	}
};
} // namespace shop

namespace
{
struct Local {
	int value = 0;
};
} // namespace

__attribute__((noinline)) void share()
{
	static std::shared_ptr<Local> kept;

	kept = std::make_shared<Local>();
}

int main(int argc, char **)
{
	shop::Basket basket;

	basket.reserve(argc * 50);
	for (int item = 0; item < 3; item++)
		basket.label(item);
	share();
	return 0;
}
