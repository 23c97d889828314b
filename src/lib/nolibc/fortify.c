/* What capstone and libiberty call when a distribution has built them with hardening. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/compiler.h"

/* NOLINTBEGIN(readability-identifier-naming): the compiler's names */
__asm__(".hidden __stack_chk_fail, __vsnprintf_chk, __snprintf_chk, __sprintf_chk, __memcpy_chk\n"
	".hidden __memmove_chk, __memset_chk, __strcpy_chk, __strncpy_chk, __strcat_chk");

static void check(bool holds)
{
	if (!holds)
		__builtin_trap();
}

_Noreturn void __stack_chk_fail(void)
{
	__builtin_trap();
}

/* i386 code calls this one. */
HIDDEN _Noreturn void __stack_chk_fail_local(void)
{
	__builtin_trap();
}

int __vsnprintf_chk(char *text, size_t capacity, int level, size_t room, const char *format,
		    va_list arguments)
{
	(void)level;
	check(capacity <= room);
	return vsnprintf(text, capacity, format, arguments);
}

int __snprintf_chk(char *text, size_t capacity, int level, size_t room, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const int length = __vsnprintf_chk(text, capacity, level, room, format, arguments);

	va_end(arguments);
	return length;
}

int __sprintf_chk(char *text, int level, size_t room, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const int length = __vsnprintf_chk(text, room, level, room, format, arguments);

	va_end(arguments);
	check((size_t)length < room);
	return length;
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
	check(size <= room);
	return memmove(to, from, size);
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	return __memmove_chk(to, from, size, room);
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
	check(size <= room);
	return memset(to, byte, size);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
	return __memmove_chk(to, from, strlen(from) + 1, room);
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
	check(size <= room);
	return strncpy(to, from, size);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
	const size_t length = strlen(to);

	check(length < room);
	check(strlen(from) < room - length);
	memcpy(to + length, from, strlen(from) + 1);
	return to;
}
/* NOLINTEND(readability-identifier-naming) */
