/* The functions of string.h that the library, capstone and libiberty call. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

#define LOW_BITS (UINTPTR_MAX / UINT8_MAX)
#define HIGH_BITS (LOW_BITS << 7)

typedef uintptr_t text_word __attribute__((may_alias));

__asm__(".hidden memchr, memcmp, memmem, memrchr, strcat, strchr, strcmp, strcpy, strcspn, strlen\n"
	".hidden strncmp, strncpy, strnlen, strpbrk, strrchr, strspn, strstr, bcmp");

static bool has_zero_byte(uintptr_t word)
{
	return ((word - LOW_BITS) & ~word & HIGH_BITS) != 0;
}

/* An aligned word never crosses a page, so reading past the byte that is found cannot fault. */
void *memchr(const void *bytes, int byte, size_t size)
{
	const uintptr_t wanted = LOW_BITS * (uint8_t)byte;
	const uint8_t *at = bytes;

	for (; size > 0; at++, size--) {
		while ((uintptr_t)at % WORD_BYTES == 0 && size > WORD_BYTES &&
		       !has_zero_byte(*(const text_word *)at ^ wanted)) {
			at += WORD_BYTES;
			size -= WORD_BYTES;
		}
		if (*at == (uint8_t)byte)
			return (void *)at;
	}
	return NULL;
}

void *memrchr(const void *bytes, int byte, size_t size)
{
	while (size-- > 0)
		if (((const uint8_t *)bytes)[size] == (uint8_t)byte)
			return (uint8_t *)bytes + size;
	return NULL;
}

int memcmp(const void *a, const void *b, size_t size)
{
	for (const uint8_t *left = a, *right = b; size > 0; left++, right++, size--)
		if (*left != *right)
			return *left - *right;
	return 0;
}

/* clang calls it for a memcmp that is only compared with zero. */
int bcmp(const void *a, const void *b, size_t size)
{
	return memcmp(a, b, size);
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
	if (wanted_size == 0 || wanted_size > size)
		return wanted_size == 0 ? (void *)bytes : NULL;
	const char *const end = (const char *)bytes + size - wanted_size + 1;

	for (const char *at = bytes;
	     (at = memchr(at, *(const char *)wanted, (size_t)(end - at))) != NULL; at++)
		if (memcmp(at, wanted, wanted_size) == 0)
			return (void *)at;
	return NULL;
}

size_t strnlen(const char *text, size_t limit)
{
	const char *end = memchr(text, '\0', limit);

	return end != NULL ? (size_t)(end - text) : limit;
}

size_t strlen(const char *text)
{
	return strnlen(text, PTRDIFF_MAX);
}

int strncmp(const char *a, const char *b, size_t limit)
{
	for (; limit > 0; a++, b++, limit--)
		if (*a != *b || *a == '\0')
			return (uint8_t)*a - (uint8_t)*b;
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, SIZE_MAX);
}

char *strchr(const char *text, int byte)
{
	return memchr(text, byte, strlen(text) + 1);
}

char *strrchr(const char *text, int byte)
{
	return memrchr(text, byte, strlen(text) + 1);
}

char *strstr(const char *text, const char *wanted)
{
	return memmem(text, strlen(text), wanted, strlen(wanted));
}

static size_t leading_length(const char *text, const char *set, bool is_in_set)
{
	size_t length = 0;

	while (text[length] != '\0' && (strchr(set, text[length]) != NULL) == is_in_set)
		length++;
	return length;
}

size_t strspn(const char *text, const char *set)
{
	return leading_length(text, set, true);
}

size_t strcspn(const char *text, const char *set)
{
	return leading_length(text, set, false);
}

char *strpbrk(const char *text, const char *set)
{
	text += strcspn(text, set);
	return *text != '\0' ? (char *)text : NULL;
}

char *strcpy(char *to, const char *from)
{
	return memcpy(to, from, strlen(from) + 1);
}

char *strncpy(char *to, const char *from, size_t size)
{
	const size_t length = strnlen(from, size);

	memset(to + length, 0, size - length);
	return memcpy(to, from, length);
}

char *strcat(char *to, const char *from)
{
	memcpy(to + strlen(to), from, strlen(from) + 1);
	return to;
}
