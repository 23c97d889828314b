/* What the unwind tables, or the lack of them, say about the frame at one address. Hit path. */
#pragma once

#include "unwind/cfi.h"

enum frame_kind {
	FRAME_DESCRIBED, /* `fde` and `row` hold */
	FRAME_OUTERMOST,
	FRAME_UNDESCRIBED, /* code without rules: its frame pointer is the only hope */
	FRAME_NOT_CODE,
};

struct frame {
	enum frame_kind kind;
	const struct module *module; /* NULL for generated code */
	bool follows_call;           /* name it by the byte before */
	struct fde fde;
	struct cfi_row row;
};

/* `pc` is a return address, or with `is_exact` an interrupted instruction. */
void frame_describe(uintptr_t pc, bool is_exact, struct frame *frame);
