#include "sigtrap/x86/guard_sites.h"

#include <sys/syscall.h>

#include "patch/stub_region.h"
#include "patch/x86/scan.h"
#include "sigtrap/guard_calls.h"

#define MOV_TO_AX 0xb8
#define MOV_BYTES 5
/* syscall(), and the functions through which glibc 2.41 makes cancellable calls, are smaller. */
#define SMALL_FUNCTION_BYTES 512
/* How far before a system call its number is looked for, where there is no function to decode. */
#define NEAR_BYTES 32

struct survey {
	struct plan *plan;
	bool is_libc;
	bool has_sigprocmask, has_sigaction, has_failed;
};

struct listing {
	struct insn *insns;
	bool *is_branch_target; /* for each byte */
	size_t count;
	bool mentions_wanted_number;
};

static const uint8_t *bytes_at(const struct code *code, uintptr_t address)
{
	size_t available;

	return code_bytes(code, address, &available);
}

static bool is_system_call(const struct code *code, const struct insn *insn)
{
	return scan_for_system_call(code, (struct extent){insn->address, insn_end(insn)}) ==
	       insn->address;
}

static bool mentions_wanted_number(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i + MOV_BYTES <= size; i++)
		if ((bytes[i] & 0xf8) == MOV_TO_AX &&
		    guard_wants_call(distance32_at(bytes + i + 1)))
			return true;
	return false;
}

static bool list_function(struct plan *plan, struct extent span, struct listing *listing)
{
	uintptr_t at = span.start;

	listing->insns =
		arena_alloc(plan->arena, (span.end - span.start) * sizeof(*listing->insns));
	listing->is_branch_target = arena_alloc(plan->arena, span.end - span.start);
	if (listing->is_branch_target == NULL)
		listing->insns = NULL;
	if (listing->insns == NULL)
		return false;
	while (at < span.end && code_decode(&plan->code, at, &listing->insns[listing->count]))
		at = insn_end(&listing->insns[listing->count++]);
	for (size_t i = 0; i < listing->count; i++)
		if (insn_is_direct_jump(&listing->insns[i]) &&
		    extent_holds(span, listing->insns[i].target))
			listing->is_branch_target[listing->insns[i].target - span.start] = true;
	return at >= span.end;
}

/* The instruction that sets the number of system call `index` on every path, or NULL. */
static const struct insn *number_setter(const struct code *code, const struct listing *listing,
					size_t index)
{
	const struct insn *insns = listing->insns;

	for (; index > 0 && !listing->is_branch_target[insns[index].address - insns[0].address];
	     index--) {
		const struct insn *before = &insns[index - 1];

		if (insn_is_call(before) || before->kind == INSN_SYSTEM_CALL)
			return NULL;
		if (decode_effects(bytes_at(code, before->address), before->size).writes_ax)
			return before;
	}
	return NULL;
}

/* glibc 2.17 loads the number of rt_sigaction into another register first. */
static void note_loaded_numbers(struct survey *survey, const struct listing *listing, size_t end)
{
	for (size_t i = 0; i < end; i++) {
		const uint8_t *bytes = bytes_at(&survey->plan->code, listing->insns[i].address);

		if ((bytes[0] & 0xf8) != MOV_TO_AX)
			continue;
		survey->has_sigprocmask |= distance32_at(bytes + 1) == SYS_rt_sigprocmask;
		survey->has_sigaction |= distance32_at(bytes + 1) == SYS_rt_sigaction;
	}
}

/* Diverting a call too many costs a few nanoseconds, as the number is tested when it is made. */
static bool may_be_wanted(struct survey *survey, const struct listing *listing, size_t index)
{
	const struct insn *setter = number_setter(&survey->plan->code, listing, index);

	/* On i386, libc passes the number of a call with six arguments to a helper in %eax. */
	if (setter == NULL)
		return listing->mentions_wanted_number || (!IS_64_BIT && survey->is_libc);
	const uint8_t *bytes = bytes_at(&survey->plan->code, setter->address);

	if (bytes[0] == MOV_TO_AX) {
		const unsigned long number = distance32_at(bytes + 1);

		survey->has_sigprocmask |= number == SYS_rt_sigprocmask;
		survey->has_sigaction |= number == SYS_rt_sigaction;
		return guard_wants_call(number);
	}
	note_loaded_numbers(survey, listing, index);
	/* A caller's number is a long. A constant that a loop keeps in a register is an int. */
	const bool is_from_caller =
		IS_64_BIT ? (bytes[0] & 0xf8) == 0x48 : bytes[0] == 0x8b || bytes[0] == 0x89;

	return is_from_caller || listing->mentions_wanted_number;
}

/* The bytes around `call` that neither a probe on its function nor any other patch claims. */
static struct extent free_around(const struct plan *plan, const struct listing *listing,
				 const struct insn *call)
{
	const uintptr_t entry = plan_site(&plan->code, listing->insns[0].address);
	struct extent free = {entry + JUMP_BYTES, UINTPTR_MAX};
	const struct patch_site *site;

	if (plan->list.count > 0)
		free.start = MAX_OF(free.start,
				    plan->list.patches[plan->list.count - 1]->displaced.span.end);
	while (free.start < call->address &&
	       (site = patch_site_in((struct extent){free.start, call->address})) != NULL)
		free.start = site->address + site->moved;
	while ((site = patch_site_in((struct extent){
			insn_end(call), MIN_OF(free.end, insn_end(call) + DISPLACED_MAX_BYTES)})) !=
		       NULL &&
	       site->address >= insn_end(call))
		free.end = site->address;
	return free;
}

/* A breakpoint serves as well as a jump, only slower: the guard itself keeps it deliverable. */
static void use_breakpoint(struct survey *survey, struct patch *patch)
{
	patch->displaced =
		displace_one(&survey->plan->code, survey->plan->arena, patch->system_call);
	patch->kind = PATCH_BREAKPOINT;
	survey->has_failed |= patch->displaced.refusal != REFUSE_NOTHING;
}

static void plan_site_patch(struct survey *survey, const struct listing *listing,
			    const struct insn *call)
{
	struct plan *plan = survey->plan;
	struct patch *patch = arena_alloc(plan->arena, sizeof(*patch));

	if (patch == NULL) {
		survey->has_failed = true;
		return;
	}
	*patch = (struct patch){.displaced = displace_around(&plan->code, plan->arena, call,
							     free_around(plan, listing, call)),
				.kind = PATCH_JUMP,
				.system_call = call->address,
				.diverter = guard_entry};
	if (patch->displaced.refusal != REFUSE_NOTHING)
		use_breakpoint(survey, patch);
	if (!survey->has_failed && !patch_list_add(&plan->list, plan->arena, patch))
		survey->has_failed = true;
}

static void survey_function(struct survey *survey, struct extent span, bool mentions_wanted)
{
	const struct code *code = &survey->plan->code;
	struct listing listing = {.mentions_wanted_number = mentions_wanted};

	/* Elsewhere, what cannot be decoded is far more likely vector code than a signal call. */
	if (!list_function(survey->plan, span, &listing))
		survey->has_failed |= (mentions_wanted && survey->is_libc) || listing.insns == NULL;
	for (size_t i = 0; listing.insns != NULL && i < listing.count; i++) {
		const struct insn *insn = &listing.insns[i];

		if (is_system_call(code, insn) && may_be_wanted(survey, &listing, i))
			plan_site_patch(survey, &listing, insn);
	}
}

/* Returns the address at which the scan goes on. */
static uintptr_t consider(struct survey *survey, uintptr_t address)
{
	struct code *code = &survey->plan->code;
	const uint8_t *bytes = bytes_at(code, address);
	struct function function;
	struct insn insn;

	/* Most calls come right after their number. */
	if (bytes[-MOV_BYTES] == MOV_TO_AX && bytes[-1] == 0 && bytes[-2] == 0 &&
	    !guard_wants_call(distance32_at(bytes - sizeof(int32_t))))
		return address + 1;
	if (!code->function_at(code, address, &function) ||
	    !code_is_executable(code, function.span.end - 1)) {
		/* A stripped musl has signal calls in functions without a symbol or unwind rule. */
		survey->has_failed |= survey->is_libc &&
				      code_is_executable(code, address - NEAR_BYTES) &&
				      mentions_wanted_number(bytes - NEAR_BYTES, NEAR_BYTES);
		return address + 1;
	}
	const size_t size = function.span.end - function.span.start;
	const bool mentions_wanted =
		mentions_wanted_number(bytes_at(code, function.span.start), size);

	if (!mentions_wanted && size > SMALL_FUNCTION_BYTES)
		return function.span.end;
	/* In libc nearly all candidates are true, and the survey decodes the function anyway. */
	if (!survey->is_libc && code_insn_holding(code, address, &insn) && insn.address != address)
		return address + 1;
	survey_function(survey, function.span, mentions_wanted);
	return function.span.end;
}

bool guard_plan_sites(struct plan *plan, bool is_libc)
{
	struct survey survey = {.plan = plan, .is_libc = is_libc};

	for (size_t i = 0; i < plan->code.region_count; i++) {
		const struct code_region *region = &plan->code.regions[i];
		struct extent rest = {region->span.start + MOV_BYTES, region->span.end};

		while (region->is_code &&
		       (rest.start = scan_for_system_call(&plan->code, rest)) < rest.end)
			rest.start = consider(&survey, rest.start);
	}
	if (survey.has_failed ||
	    !patch_list_check_jumps(&plan->list, &plan->code, plan->arena, false))
		return false;
	for (size_t i = 0; i < plan->list.count; i++)
		if (plan->list.patches[i]->displaced.refusal != REFUSE_NOTHING)
			use_breakpoint(&survey, plan->list.patches[i]);
	return !survey.has_failed && (!is_libc || (survey.has_sigprocmask && survey.has_sigaction));
}
