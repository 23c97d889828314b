/*
 * The caller is generated code with no unwind rules: one piece keeps a frame pointer, and one
 * leaves an address there that cannot be read.
 * may-lose: broken_stacks
 */
#include "target.h"

#ifdef __x86_64__
/* push bp; mov sp, bp; call *di; pop bp; ret */
static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
/* push bp; mov si, bp; call *di; pop bp; ret */
static const char frameless[] = "\x55\x48\x89\xf5\xff\xd7\x5d\xc3";
typedef void generated(void (*call)(void), void *junk);
#else
static const char framed[] = "\x55\x89\xe5\xff\xd1\x5d\xc3";
static const char frameless[] = "\x55\x89\xd5\xff\xd1\x5d\xc3";
typedef __attribute__((fastcall)) void generated(void (*call)(void), void *junk);
#endif

OPAQUE void from_framed(void)
{
	caller(1);
}

OPAQUE void from_frameless(void)
{
	caller(1);
}

int main(void)
{
	char *code = map_memory(4096, PROT_READ | PROT_WRITE | PROT_EXEC);
	void *junk[] = {NULL, (void *)1, (void *)-8, map_memory(4096, PROT_NONE)};

	memcpy(code, framed, sizeof(framed));
	memcpy(code + 64, frameless, sizeof(frameless));
	for (int i = 0; i < TIMES; i++) {
		((generated *)code)(from_framed, NULL);
		((generated *)(code + 64))(from_frameless, junk[i % COUNT_OF(junk)]);
	}
	expect_own_count();
	expect_stack("from_framed;caller;target", TIMES);
	expect_stack("[[]unknown callers];*from_frameless;caller;target", TIMES);
}
