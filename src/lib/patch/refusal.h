/* Why a function is not patched, or not by a jump. */
#pragma once

enum refusal {
	REFUSE_NOTHING,
	/* No engine can do it. */
	REFUSE_NOT_CODE,
	REFUSE_MID_INSTRUCTION,
	REFUSE_UNDECODABLE,
	REFUSE_SIGNAL_RETURN,
	REFUSE_BREAKPOINT_THERE,
	REFUSE_INSIDE_PATCH,
	REFUSE_UNMOVABLE,
	/* A jump cannot. */
	REFUSE_UNKNOWN_SIZE,
	REFUSE_TOO_SHORT,
	REFUSE_SYMBOL_IN_PATCH,
	REFUSE_RETURN_INTO_PATCH,
	REFUSE_SYSTEM_CALL_IN_PATCH,
	REFUSE_BRANCH_INTO_PATCH,
	REFUSE_DOUBTFUL_BRANCH,
	REFUSE_TABLE_INTO_PATCH,
	REFUSE_LANDING_PAD_IN_PATCH,
	/* A leapfrog cannot. */
	REFUSE_NO_SECOND_BREAKPOINT,
	/* The process does not allow it. */
	REFUSE_NO_MEMORY,
	REFUSE_NOT_WRITABLE,
	REFUSE_SHADOW_STACK,
	/* The SIGTRAP guard does not allow a breakpoint. */
	REFUSE_THREADS_RUNNING,
	REFUSE_RAW_SIGNAL_CALLS,
	REFUSE_NO_GUARD,
	REFUSALS,
};

/* A phrase for the report, such as "a branch leads into its first bytes". */
const char *refusal_text(enum refusal refusal);
