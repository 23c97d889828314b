/* What a caller asks of `patch` for one function, and the answer. */
#pragma once

#include "base/extent.h"
#include "config/options.h"
#include "patch/probe.h"
#include "patch/refusal.h"

/* How a function's entry is intercepted. */
enum patch_engine {
	PATCH_ENGINE_NONE, /* refused */
	PATCH_ENGINE_JUMP,
	PATCH_ENGINE_TRAP,
	PATCH_ENGINE_LEAPFROG,
};

/* A function whose calls and jumps to another continue one call, as to its own .part. */
struct forwarder {
	const struct forwarder *next;
	struct extent span;
};

struct probe_request {
	uintptr_t address;
	size_t size;                        /* the symbol's; if 0, the FDE's is used */
	uintptr_t next_symbol;              /* the first symbol above `address`, or 0 if none */
	struct extent cold;                 /* the function's .cold part, if a symbol names one */
	const struct forwarder *forwarders; /* what comes from these must not count as a hit */
	enum engine_choice choice;          /* ENGINE_JUMP for a hook */
	/*
	 * If not NULL, a jump's stub leaves out the hit while this is true. The test destroys the
	 * flags and %r11, so it is only for x86-64 functions that keep to the standard ABI.
	 */
	const bool *bypass;
	/* Planning sets it if the address has a probe already. Else set it before installing. */
	struct probe *probe;

	/* The result. Installing can still fail, which resets `engine` and sets `refusal`. */
	enum patch_engine engine;
	enum refusal refusal; /* if `engine` is set: why ENGINE_AUTO could not use a jump */
	bool counts_loops;    /* a branch back to the function's entry will count as a call */
	bool was_installed;   /* it shares the probe of an earlier batch, whatever `choice` says */
};
