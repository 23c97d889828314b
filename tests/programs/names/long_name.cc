// A function whose symbol takes several KiB.
#include <cstdlib>
#include <utility>

void *volatile keep;

template <int N> struct Field {
};

template <typename... Fields> __attribute__((noinline)) void make_row(Fields...)
{
	keep = malloc(8);
	keep = nullptr;
}

template <int... N> void expand(std::integer_sequence<int, N...>)
{
	make_row(Field<N>()...);
}

int main()
{
	expand(std::make_integer_sequence<int, 700>());
}
