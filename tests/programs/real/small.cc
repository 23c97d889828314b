// Enough of templates, overloads and loops to take a compiler through most of its passes.
template <int N> struct Sum {
	static int of(const int *values)
	{
		return values[N] + Sum<N - 1>::of(values);
	}
};

template <> struct Sum<0> {
	static int of(const int *values)
	{
		if (*values < 0)
			throw *values;
		return *values;
	}
};

int total(const int *values, int rows)
{
	int sum = 0;

	for (int row = 0; row < rows; row++)
		sum += Sum<6>::of(values + 7 * row);
	return sum;
}
