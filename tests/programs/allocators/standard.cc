#include "allocators/standard.h"

int main()
{
	return run_sites();
}
