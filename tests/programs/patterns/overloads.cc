/* C++ names: namespaces, overloads, templates and operators. */
#include <cstdlib>

#include "tally.h"

TALLY(by_int, "shop::add(int)")
TALLY(by_text, "shop::add(char*)")
TALLY(by_texts, "shop::add(char**)")
TALLY(twice_int, "shop::twice<int>")
TALLY(twice_long, "shop::twice<long>")
TALLY(arrays, "shop::Cart::operator new[]")
TALLY(indexings, "shop::Cart::operator[]")
TALLY(unnamed, "(anonymous namespace)::audit")

namespace shop
{
APART void add(int)
{
	by_int = by_int + 1;
}

APART void add(char *)
{
	by_text = by_text + 1;
}

APART void add(char **)
{
	by_texts = by_texts + 1;
}

template <typename T> APART T twice(T value, volatile long &counter)
{
	counter = counter + 1;
	return 2 * value;
}

struct Cart {
	APART static void *operator new[](size_t size)
	{
		arrays = arrays + 1;
		return malloc(size);
	}

	APART long operator[](int)
	{
		return indexings = indexings + 1;
	}
};
} // namespace shop

namespace
{
APART void audit()
{
	unnamed = unnamed + 1;
}
} // namespace

int main()
{
	char *text = nullptr;

	REPEAT(3) shop::add(1);
	REPEAT(5) shop::add(text);
	REPEAT(7) shop::add(&text);
	REPEAT(11) shop::twice(1, twice_int);
	REPEAT(13) shop::twice(1L, twice_long);
	REPEAT(17)(new shop::Cart[2])[0][1];
	REPEAT(19) audit();
}
