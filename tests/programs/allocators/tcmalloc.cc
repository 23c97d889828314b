#include <gperftools/tcmalloc.h>

#include "allocators/standard.h"

SITE(tc_malloc, 53, tc_malloc(53), tc_free(block))
SITE(tc_malloc_skip, 59, tc_malloc_skip_new_handler(59), tc_free_sized(block, 59))
SITE(tc_calloc, 5 * 61, tc_calloc(5, 61), tc_cfree(block))
SITE(tc_realloc, 670, tc_realloc(by_seed(8), 670), tc_free(block))
SITE(tc_memalign, 71, tc_memalign(64, 71), tc_free(block))
SITE(tc_posix, 73, tc_posix_memalign(&stored, 64, 73) == 0 ? stored : NULL, tc_free(block))
SITE(tc_pvalloc, 79, tc_pvalloc(79), tc_free(block))
SITE(tc_new, 83, tc_new(83), tc_delete_sized(block, 83))
SITE(tc_newarray, 89, tc_newarray_nothrow(89, std::nothrow), tc_deletearray(block))
SITE(tc_new_aligned, 97, tc_new_aligned(97, line), tc_delete_aligned(block, line))

#if TC_VERSION_MAJOR * 100 + TC_VERSION_MINOR >= 218
SITE(tc_aligned_sized, 128, tc_memalign(64, 128), tc_free_aligned_sized(block, 64, 128))
#endif

int main()
{
	return run_sites();
}
