/* What assembly needs to search the table of thread_table.h. */
#pragma once

#define THREAD_TABLE_BITS 12
#define THREAD_TABLE_MULTIPLIER 0x61c88647
/* Offsets in an entry, on a 64-bit processor. */
#define THREAD_TABLE_POINTER 0
#define THREAD_TABLE_NEXT 8
#define THREAD_TABLE_ID 16
#define THREAD_TABLE_TLS 32
