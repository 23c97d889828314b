/* The machine code of one return thunk. thunks.h explains it. Hit path. */
#pragma once

#include "base/compiler.h"
#include "unwind/thunk_layout.h"

struct __attribute__((packed)) thunk_code {
	uint8_t call_function[4];
	uint8_t call;
	uint32_t on_return;
	uint8_t push[2];
	uint32_t return_address;
	uint8_t ret;
};

_Static_assert(sizeof(struct thunk_code) == THUNK_BYTES, "the FDE relies on the size");

/* For a thunk at `here` that calls `return_hook`, and then returns to the address in `cell`. */
static inline struct thunk_code thunk_assemble(uintptr_t here, uintptr_t cell,
					       uintptr_t return_hook)
{
	return (struct thunk_code){
#ifdef __x86_64__
		.call_function = {0xff, 0x54, 0x24, 0xf8},
		.return_address = (uint32_t)(cell - (here + offsetof(struct thunk_code, ret))),
#else
		.call_function = {0x90, 0x90, 0x90, 0x90},
		.return_address = cell,
#endif
		.call = 0xe8,
		.on_return = (uint32_t)(return_hook - (here + offsetof(struct thunk_code, push))),
		.push = {0xff, 0x35},
		.ret = 0xc3,
	};
}
