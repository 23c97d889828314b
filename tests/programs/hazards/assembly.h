/* Functions written in assembly, the same text for 64 and 32 bits. */
#pragma once

#include "hazard.h"

/* Under both conventions the first two arguments are in CX and DX. */
#ifdef __x86_64__
#define IN_REGISTERS __attribute__((ms_abi))
#define AX "%rax"
#define BX "%rbx"
#define CX "%rcx"
#define DX "%rdx"
#define BP "%rbp"
#define SP "%rsp"
#define WORD "8"
#else
#define IN_REGISTERS __attribute__((fastcall))
#define AX "%eax"
#define BX "%ebx"
#define CX "%ecx"
#define DX "%edx"
#define BP "%ebp"
#define SP "%esp"
#define WORD "4"
#endif

#define PUSHED ".cfi_adjust_cfa_offset " WORD ";"
#define POPPED ".cfi_adjust_cfa_offset -" WORD ";"
#define NOP5 ".byte 0x0f, 0x1f, 0x44, 0, 0;"

/* Functions follow each other in the order written, with no padding. */
#define ASSEMBLY(text) __asm__(".pushsection .text.shapes, \"ax\"\n" text "\n.popsection")

#define FUNCTION_WITHOUT_RULES(name, body)                                                         \
	IN_REGISTERS long name(long, long);                                                        \
	ASSEMBLY(".globl " #name "; .type " #name ", @function; " #name ":" body "; .size " #name  \
		 ", . - " #name)

#define FUNCTION(name, body) FUNCTION_WITHOUT_RULES(name, ".cfi_startproc;" body "; .cfi_endproc")

/* For a function that main called `count` times. */
#define expect_from_main(name, count)                                                              \
	(expect_calls(#name, count), expect_stack("main;" #name, count))
