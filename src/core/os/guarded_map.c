#include "os/guarded_map.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "base/compiler.h"

static struct guarded_range {
	uintptr_t start; /* 0 if the entry is free */
	size_t size;
} ranges[16];

static bool was_blocked;

static bool blank_page(uintptr_t address)
{
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (address - LOAD_ACQUIRE(ranges[i].start) < LOAD_ACQUIRE(ranges[i].size))
			return mmap((void *)ROUND_DOWN(address, PAGE_BYTES), PAGE_BYTES,
				    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
				    -1, 0) != MAP_FAILED;
	return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	if (info->si_code == BUS_ADRERR && blank_page((uintptr_t)info->si_addr))
		return;
	/* Any other fault now recurs and kills. A signal that was sent has its usual effect. */
	if (was_blocked)
		(void)sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
	else
		(void)signal(number, SIG_DFL);
	if (info->si_code <= SI_USER)
		(void)kill(getpid(), number);
}

/* A program that is started later must still find an ignored signal ignored. */
static void install_handler(void)
{
	const struct sigaction action = {.sa_sigaction = on_bus_error,
					 .sa_flags = SA_SIGINFO | SA_RESTART};
	struct sigaction present;

	if (sigaction(SIGBUS, NULL, &present) == 0 && present.sa_handler == SIG_DFL)
		(void)sigaction(SIGBUS, &action, NULL);
}

void guarded_map_unblock(void)
{
	sigset_t bus;

	was_blocked = true;
	install_handler();
	(void)sigemptyset(&bus);
	(void)sigaddset(&bus, SIGBUS);
	(void)pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
}

void *guarded_map(int fd, size_t size, int protection)
{
	void *start = mmap(NULL, size, protection, MAP_SHARED, fd, 0);

	if (start == MAP_FAILED)
		return NULL;
	install_handler();
	for (size_t i = 0; i < COUNT_OF(ranges); i++) {
		if (COMPARE_AND_SWAP(ranges[i].start, 0, (uintptr_t)start)) {
			STORE_RELEASE(ranges[i].size, size);
			break;
		}
	}
	return start;
}

void guarded_unmap(void *start, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(ranges); i++) {
		if (LOAD_ACQUIRE(ranges[i].start) == (uintptr_t)start) {
			STORE_RELEASE(ranges[i].size, 0);
			STORE_RELEASE(ranges[i].start, 0);
		}
	}
	(void)munmap(start, size);
}
