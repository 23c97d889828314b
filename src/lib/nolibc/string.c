/* The functions of string.h that the library, capstone and libiberty call. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

#define LOW_BITS (UINTPTR_MAX / UINT8_MAX)
#define HIGH_BITS (LOW_BITS << 7)

typedef uintptr_t text_word __attribute__((may_alias));

__asm__(".hidden memchr, memcmp, memmem, memrchr, strcat, strchr, strcmp, strcpy, strcspn, strlen\n"
	".hidden strncmp, strncpy, strnlen, strpbrk, strrchr, strspn, strstr, bcmp");

/* 0 if the word has none. Otherwise its lowest bit that is set lies in that byte. */
static uintptr_t first_zero_byte(uintptr_t word)
{
	return (word - LOW_BITS) & ~word & HIGH_BITS;
}

/* An aligned word never crosses a page, so reading around the bytes cannot fault. */
void *memchr(const void *bytes, int byte, size_t size)
{
	const uintptr_t wanted = LOW_BITS * (uint8_t)byte;
	const size_t lead = (uintptr_t)bytes % WORD_BYTES;
	const text_word *word = (const text_word *)((uintptr_t)bytes - lead);

	if (size == 0)
		return NULL;
	/* The bytes before the first are made to differ. */
	uintptr_t found = first_zero_byte((*word ^ wanted) | (((uintptr_t)1 << 8 * lead) - 1));
	size_t at = -lead;

	while (found == 0 && (at += WORD_BYTES) < size)
		found = first_zero_byte(*++word ^ wanted);
	if (found == 0 || (at += (size_t)__builtin_ctzl(found) / 8) >= size)
		return NULL;
	return (char *)bytes + at;
}

void *memrchr(const void *bytes, int byte, size_t size)
{
	/* Most searches find nothing, which memchr learns a word at a time. */
	if (memchr(bytes, byte, size) == NULL)
		return NULL;
	while (((const uint8_t *)bytes)[--size] != (uint8_t)byte)
		continue;
	return (uint8_t *)bytes + size;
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
	for (; *text != (char)byte; text++)
		if (*text == '\0')
			return NULL;
	return (char *)text;
}

char *strrchr(const char *text, int byte)
{
	return memrchr(text, byte, strlen(text) + 1);
}

char *strstr(const char *text, const char *wanted)
{
	return memmem(text, strlen(text), wanted, strlen(wanted));
}

size_t strspn(const char *text, const char *set)
{
	size_t length = 0;

	while (text[length] != '\0' && strchr(set, text[length]) != NULL)
		length++;
	return length;
}

size_t strcspn(const char *text, const char *set)
{
	size_t length = 0;

	while (strchr(set, text[length]) == NULL)
		length++;
	return length;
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
