/*
 * The compiler calls these by itself. libc's own may be probed, and use vector registers, so the
 * library has hidden ones.
 */
#include "arch/x86/direction.h"

#include "base/hit_path.h"

/* Below this, a loop is quicker than starting a string instruction. */
#define STRING_INSTRUCTION_BYTES 256

typedef uintptr_t loose_word __attribute__((may_alias, aligned(1)));

HIDDEN void *memcpy(void *to, const void *from, size_t size);
HIDDEN void *memmove(void *to, const void *from, size_t size);
HIDDEN void *memset(void *to, int byte, size_t size);

static void copy_upwards(char *to, const char *from, size_t size)
{
	if (size >= STRING_INSTRUCTION_BYTES) {
		const bool was_set = direction_clear();

		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
		direction_restore(was_set);
		return;
	}
	for (; size >= WORD_BYTES; size -= WORD_BYTES, to += WORD_BYTES, from += WORD_BYTES)
		*(loose_word *)to = *(const loose_word *)from;
	while (size-- > 0)
		*to++ = *from++;
}

void *memcpy(void *to, const void *from, size_t size)
{
	copy_upwards(to, from, size);
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size) {
		copy_upwards(to, from, size);
		return to;
	}
	for (; size >= WORD_BYTES; size -= WORD_BYTES)
		((loose_word *)((char *)to + size))[-1] =
			((const loose_word *)((const char *)from + size))[-1];
	while (size-- > 0)
		((char *)to)[size] = ((const char *)from)[size];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	const uintptr_t word = UINTPTR_MAX / UINT8_MAX * (uint8_t)byte;
	char *at = to;

	if (size >= STRING_INSTRUCTION_BYTES) {
		const bool was_set = direction_clear();

		__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
		direction_restore(was_set);
		return to;
	}
	for (; size >= WORD_BYTES; size -= WORD_BYTES, at += WORD_BYTES)
		*(loose_word *)at = word;
	while (size-- > 0)
		*at++ = (char)byte;
	return to;
}
