#include "patch/refusal.h"

const char *refusal_text(enum refusal refusal)
{
	static const char *const texts[REFUSALS] = {
		[REFUSE_NOTHING] = "",
		[REFUSE_NOT_CODE] = "its address is not in readable code",
		[REFUSE_MID_INSTRUCTION] = "its address is in the middle of an instruction",
		[REFUSE_UNDECODABLE] = "capstone cannot decode its first instructions",
		[REFUSE_SIGNAL_RETURN] = "it is where signal handlers return to, not a function",
		[REFUSE_BREAKPOINT_THERE] = "it has a breakpoint already, perhaps a debugger's",
		[REFUSE_INSIDE_PATCH] = "its first bytes belong to another patch",
		[REFUSE_UNMOVABLE] = "one of its first instructions cannot run at another address",
		[REFUSE_UNKNOWN_SIZE] = "its size is unknown, so no jump is proved safe",
		[REFUSE_TOO_SHORT] = "it is too short for a jump",
		[REFUSE_SYMBOL_IN_PATCH] = "another symbol lies in the bytes that a jump needs",
		[REFUSE_RETURN_INTO_PATCH] = "a call returns into the bytes that a jump needs",
		[REFUSE_SYSTEM_CALL_IN_PATCH] = "a system call lies in the bytes that a jump needs",
		[REFUSE_BRANCH_INTO_PATCH] = "a branch leads into the bytes that a jump needs",
		[REFUSE_DOUBTFUL_BRANCH] =
			"code that cannot be decoded may branch into the bytes that a jump needs",
		[REFUSE_TABLE_INTO_PATCH] = "a jump table leads into the bytes that a jump needs",
		[REFUSE_LANDING_PAD_IN_PATCH] =
			"an exception may land in the bytes that a jump needs",
		[REFUSE_NO_SECOND_BREAKPOINT] =
			"its first instruction is a return, a system call or an indirect branch, "
			"which leaves no place for the second breakpoint",
		[REFUSE_NO_MEMORY] = "no executable memory could be mapped near its module",
		[REFUSE_NOT_WRITABLE] = "the system refuses to make its code writable (mprotect)",
		[REFUSE_SHADOW_STACK] = "shadow stacks are on; turn them off with "
					"GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK",
		[REFUSE_THREADS_RUNNING] = "it needs a breakpoint, and SIGTRAP cannot be guarded "
					   "once other threads run",
		[REFUSE_RAW_SIGNAL_CALLS] = "it needs a breakpoint, and the program's Go code "
					    "handles signals without libc",
		[REFUSE_NO_GUARD] =
			"it needs a breakpoint, and the program's signal calls could not be "
			"diverted to guard SIGTRAP",
	};

	return texts[refusal];
}
