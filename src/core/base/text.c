#include "base/text.h"

#include <string.h>

size_t text_decode(const char *text, size_t length, uint32_t *code)
{
	static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;

	if (length == 0)
		return 0;
	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;

	const size_t size = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > length)
		return 0;
	*code &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}

	const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code >= lowest[size] && *code <= 0x10ffff && !is_surrogate ? size : 0;
}

static bool is_shown(uint32_t code)
{
	const bool is_control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
	const bool changes_layout =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	const bool is_barred_from_xml = code == 0xfffe || code == 0xffff;

	return !is_control && !changes_layout && !is_barred_from_xml;
}

/* The length of the first character if it may stay, else 0. */
static size_t clean_length(const char *text, size_t length)
{
	uint32_t code = 0;
	const size_t size = text_decode(text, length, &code);

	return is_shown(code) ? size : 0;
}

bool text_is_clean(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
		size = clean_length(text, left);
		if (size == 0)
			return false;
	}
	return true;
}

size_t text_clean(char *clean, size_t capacity, const char *text, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	size_t total = 0;
	size_t written = 0;

	for (size_t at = 0; at < length;) {
		const unsigned char byte = (unsigned char)text[at];
		const char escape[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
		const size_t kept = clean_length(text + at, length - at);
		const size_t size = kept > 0 ? kept : sizeof(escape);

		if (total + size < capacity) {
			memcpy(clean + total, kept > 0 ? text + at : escape, size);
			written = total + size;
		}
		total += size;
		at += MAX_OF(kept, 1);
	}
	if (capacity > 0)
		clean[written] = '\0';
	return total;
}
