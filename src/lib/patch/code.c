#include "patch/code.h"

#define MAX_PADDING_BYTES 64

const struct code_region *code_region(const struct code *code, uintptr_t address)
{
	for (size_t i = 0; i < code->region_count; i++)
		if (extent_holds(code->regions[i].span, address))
			return &code->regions[i];
	return NULL;
}

const uint8_t *code_bytes(const struct code *code, uintptr_t address, size_t *available)
{
	const struct code_region *region = code_region(code, address);

	*available = region != NULL ? region->span.end - address : 0;
	return region != NULL ? region->bytes + (address - region->span.start) : NULL;
}

bool code_is_executable(const struct code *code, uintptr_t address)
{
	const struct code_region *region = code_region(code, address);

	return region != NULL && region->is_code;
}

bool code_decode(const struct code *code, uintptr_t address, struct insn *insn)
{
	size_t available;
	const uint8_t *bytes = code_bytes(code, address, &available);

	return bytes != NULL && decode(bytes, available, address, insn);
}

/* On i386, padding has bytes that look like branches. */
static bool padding_holding(const struct code *code, uintptr_t address, struct insn *insn)
{
	struct function before;
	uintptr_t at = address;

	while (!code->function_at(code, --at, &before))
		if (address - at == MAX_PADDING_BYTES)
			return false;
	for (at = before.span.end; at <= address; at = insn_end(insn))
		if (!code_decode(code, at, insn) ||
		    !(insn_is_padding(insn) || (insn->kind == INSN_JUMP && at == before.span.end)))
			return false;
	return before.span.end <= address;
}

bool code_insn_holding(struct code *code, uintptr_t address, struct insn *insn)
{
	struct function function;

	if (!code->function_at(code, address, &function))
		return padding_holding(code, address, insn);
	/* Questions mostly come in rising order, so one pass answers those about one function. */
	if (code->swept.start != function.span.start || code->swept.end > address)
		code->swept = (struct extent){function.span.start, function.span.start};
	for (;;) {
		size_t available;
		const uint8_t *bytes = code_bytes(code, code->swept.end, &available);
		const size_t size = bytes != NULL ? decode_size(bytes, available) : 0;

		if (size == 0)
			return false;
		if (code->swept.end + size > address)
			return decode(bytes, available, code->swept.end, insn);
		code->swept.end += size;
	}
}
