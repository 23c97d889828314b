/* Bytes that stand for a module, with functions at given places. */
#pragma once

#include <sys/mman.h>

#include "patch/plan.h"
#include "run_case.h"

#define MAX_FUNCTIONS 4

struct fixture {
	struct extent functions[MAX_FUNCTIONS]; /* in order */
	size_t function_count;
	struct arena arena;
	struct plan plan;
};

static bool fixture_function_at(const struct code *code, uintptr_t address,
				struct function *function)
{
	const struct fixture *fixture = code->context;

	for (size_t i = 0; i < fixture->function_count; i++)
		if (extent_holds(fixture->functions[i], address)) {
			*function = (struct function){.span = fixture->functions[i]};
			return true;
		}
	return false;
}

static uintptr_t fixture_start_after(const struct code *code, uintptr_t address)
{
	const struct fixture *fixture = code->context;

	for (size_t i = 0; i < fixture->function_count; i++)
		if (fixture->functions[i].start > address)
			return fixture->functions[i].start;
	return code->regions[0].span.end;
}

static void fixture_begin(struct fixture *fixture, struct extent span, const uint8_t *bytes)
{
	fixture->plan =
		(struct plan){.code = {.regions = {{span, bytes, true, PROT_READ | PROT_EXEC}},
				       .region_count = 1,
				       .function_at = fixture_function_at,
				       .start_after = fixture_start_after,
				       .context = fixture},
			      .arena = &fixture->arena};
}

static inline struct function fixture_function(const struct fixture *fixture, size_t index)
{
	const struct extent span = fixture->functions[index];

	return (struct function){.span = span,
				 .limit = fixture_start_after(&fixture->plan.code, span.start)};
}
