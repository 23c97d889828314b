/* Shared by thunks.c and thunk_banks.S. */
#pragma once

#define THUNK_BYTES 16
#define THUNK_BANK_BYTES 0x400000
/* Offsets in a thunk: where the function returns to, and the final `ret`. */
#define THUNK_RETURN_POINT 4
#define THUNK_LAST_BYTE 15
