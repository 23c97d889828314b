#include "os/text_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "os/syscall.h"
#include "os/vm.h"

#define END_OF_DOS_FILE 0x1a

enum encoding {
	UTF8,
	UTF16_LITTLE,
	UTF16_BIG,
};

/* The length, or a negative errno. Reads one byte past the limit, to tell that there is more. */
static long read_all(const char *path, char *bytes)
{
	const long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	long length = 0;
	long got;

	if (sys_failed(fd))
		return fd;
	do {
		got = SYS(read, fd, bytes + length, TEXT_FILE_MAX_BYTES + 1 - (size_t)length);
		length += MAX_OF(got, 0);
	} while (got > 0 || got == -EINTR);
	SYS(close, fd);
	return got < 0 ? got : length;
}

/* Without a byte order mark, a first character in ASCII gives UTF-16 away. */
static enum encoding encoding_of(struct span raw)
{
	const unsigned char *bytes = (const unsigned char *)raw.start;

	if (raw.length < 2 || raw.length % 2 != 0)
		return UTF8;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] != 0 && bytes[1] == 0))
		return UTF16_LITTLE;
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (bytes[0] == 0 && bytes[1] != 0))
		return UTF16_BIG;
	return UTF8;
}

static uint32_t take_unit(struct span *raw, enum encoding encoding)
{
	const unsigned char *bytes = (const unsigned char *)raw->start;

	*raw = span_after(*raw, 2);
	return (uint32_t)bytes[encoding == UTF16_LITTLE] << 8 | bytes[encoding == UTF16_BIG];
}

/* A byte that is no part of valid UTF-8 is read as Latin-1. */
static uint32_t take_character(struct span *raw, enum encoding encoding)
{
	uint32_t code;

	if (encoding != UTF8) {
		code = take_unit(raw, encoding);
		if (code < 0xd800 || code > 0xdbff || raw->length == 0)
			return code;
		return 0x10000 + ((code & 0x3ff) << 10) + (take_unit(raw, encoding) & 0x3ff);
	}

	const size_t size = text_decode(raw->start, raw->length, &code);

	if (size == 0)
		code = (unsigned char)raw->start[0];
	*raw = span_after(*raw, MAX_OF(size, 1));
	return code;
}

static bool is_invisible(uint32_t code)
{
	return code == 0xfeff || code == 0x2060 || (code >= 0x200b && code <= 0x200f) ||
	       code == END_OF_DOS_FILE;
}

static uint32_t plain_form(uint32_t code)
{
	if (code == 0xa0 || code == 0x202f || code == 0x3000 || (code >= 0x2000 && code <= 0x200a))
		return ' ';
	if (code == 0x2018 || code == 0x2019)
		return '\'';
	if (code == 0x201c || code == 0x201d)
		return '"';
	return code == '\r' ? '\n' : code;
}

static size_t put_character(char *out, uint32_t code)
{
	static const uint32_t first_bytes[] = {0, 0, 0xc0, 0xe0, 0xf0};
	const size_t size = 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	for (size_t i = size - 1; i > 0; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(first_bytes[size] | code);
	return size;
}

static bool convert(struct span raw, struct arena *arena, struct span *text, struct error *err)
{
	const enum encoding encoding = encoding_of(raw);
	char *out = arena_alloc(arena, 2 * raw.length + 1);

	if (out == NULL)
		return fail(err, "out of memory");
	*text = (struct span){out, 0};
	for (uint32_t previous = 0, code; raw.length > 0; previous = code) {
		code = take_character(&raw, encoding);
		if (code == 0)
			return fail(err, "it is not a text file");
		if (!is_invisible(code) && !(code == '\n' && previous == '\r'))
			text->length += put_character(out + text->length, plain_form(code));
	}
	return true;
}

bool text_file_read(const char *path, struct arena *arena, struct span *text, struct error *err)
{
	char *bytes = vm_map(TEXT_FILE_MAX_BYTES + 1);
	const long length = bytes != NULL ? read_all(path, bytes) : -ENOMEM;
	bool done;

	if (length < 0)
		done = fail(err, "%s", errno_text((int)-length));
	else if ((size_t)length > TEXT_FILE_MAX_BYTES)
		done = fail(err, "it is larger than the limit of 16 MiB");
	else
		done = convert((struct span){bytes, (size_t)length}, arena, text, err);
	vm_unmap(bytes, TEXT_FILE_MAX_BYTES + 1);
	return done || fail_within(err, "cannot read %s", path);
}
