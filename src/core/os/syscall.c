#include "os/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/hit_path.h"

#ifdef __x86_64__
long sys_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}
#else
/* In assembly, since the sixth argument goes in %ebp, and unwinding must work all along. */
__asm__(".text\n"
	".globl sys_call6\n"
	".hidden sys_call6\n"
	".type sys_call6, @function\n"
	"sys_call6: .cfi_startproc\n"
	".irp reg, ebp, edi, esi, ebx\n"
	"push %\\reg; .cfi_adjust_cfa_offset 4; .cfi_rel_offset %\\reg, 0\n"
	".endr\n"
	"mov 20(%esp), %eax; mov 24(%esp), %ebx; mov 28(%esp), %ecx; mov 32(%esp), %edx\n"
	"mov 36(%esp), %esi; mov 40(%esp), %edi; mov 44(%esp), %ebp\n"
	"int $0x80\n"
	".irp reg, ebx, esi, edi, ebp\n"
	"pop %\\reg; .cfi_adjust_cfa_offset -4; .cfi_restore %\\reg\n"
	".endr\n"
	"ret; .cfi_endproc\n"
	".size sys_call6, . - sys_call6\n");
#endif

void *sys_mmap(void *address, size_t size, int protection, int flags, int fd, uint64_t offset)
{
#ifdef __x86_64__
	const long result = SYS(mmap, address, size, protection, flags, fd, offset);
#else
	const long result = SYS(mmap2, address, size, protection, flags, fd, offset / PAGE_BYTES);
#endif
	return sys_failed(result) ? NULL : (void *)result;
}

void *sys_map(size_t size)
{
	return sys_mmap(NULL, size, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static char *map_wiped_on_fork(size_t size)
{
	char *memory = sys_map(size);

	if (memory != NULL && sys_failed(SYS(madvise, memory, size, MADV_WIPEONFORK))) {
		sys_unmap(memory, size);
		return NULL;
	}
	return memory;
}

void *sys_map_dense(size_t size)
{
	if (size < HUGE_PAGE_BYTES)
		return sys_map(size);
	/* Older kernels do not align it by themselves. */
	char *wide = sys_map(size + HUGE_PAGE_BYTES);

	if (wide == NULL)
		return NULL;
	const size_t skipped = -(uintptr_t)wide % HUGE_PAGE_BYTES;
	char *memory = wide + skipped;

	if (skipped != 0)
		sys_unmap(wide, skipped);
	sys_unmap(memory + ROUND_UP(size, PAGE_BYTES), HUGE_PAGE_BYTES - skipped);
	SYS(madvise, memory, size, MADV_HUGEPAGE);
	return memory;
}

void *sys_map_staggered(size_t size)
{
	static uint32_t count;
	const size_t offset = (FETCH_ADD(count, 1) % 8 * 7 + 4) * CACHE_LINE_BYTES;
	char *memory = sys_map(offset + size);

	return memory != NULL ? memory + offset : NULL;
}

void sys_zero(void *memory, size_t size)
{
	if (sys_failed(SYS(madvise, memory, size, MADV_DONTNEED)))
		__builtin_memset(memory, 0, size);
}

void *sys_map_wiped_on_fork(size_t size)
{
	static char *spare; /* the unused end of the latest page */
	char *memory = EXCHANGE(spare, NULL);

	size = ROUND_UP(size, CACHE_LINE_BYTES);
	if (size > -(uintptr_t)memory % PAGE_BYTES)
		memory = map_wiped_on_fork(size);
	if (memory != NULL)
		PUBLISH(spare, memory + size);
	return memory;
}

void sys_unmap(void *address, size_t size)
{
	const size_t offset = (uintptr_t)address % PAGE_BYTES;

	if (address != NULL)
		SYS(munmap, (char *)address - offset, offset + size);
}

bool sys_readable(uintptr_t address)
{
	/* The kernel copies the mask in before it rejects `how`, so this changes nothing. */
	const uintptr_t aligned = ROUND_DOWN(address, sizeof(uint64_t));

	return aligned != 0 && SYS(rt_sigprocmask, -1, aligned, NULL, sizeof(uint64_t)) == -EINVAL;
}

uint64_t sys_clock_ns(clockid_t clock)
{
	struct {
		long seconds, nanoseconds;
	} now = {0, 0};

	SYS(clock_gettime, clock, &now);
	return (uint64_t)(unsigned long)now.seconds * 1000000000U + (uint64_t)now.nanoseconds;
}

bool sys_read_text(const char *path, char *text, size_t capacity)
{
	const long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	if (sys_failed(fd))
		return false;
	const long length = SYS(read, fd, text, capacity - 1);

	SYS(close, fd);
	if (sys_failed(length))
		return false;
	text[length] = '\0';
	return true;
}
