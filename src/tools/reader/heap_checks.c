#include "reader/heap_checks.h"

#include "base/demangle.h"
#include "base/glob.h"
#include "config/heap_names.h"
#include "config/pattern.h"
#include "reader/profile_index.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <string.h>

void heap_checks_add(struct profile *profile, const struct profile_spec_faults *record)
{
	APPEND(profile->index->spec_faults, profile->index->spec_fault_count) = *record;
}

/* The faults of one function, in all threads and processes. */
struct function_faults {
	const struct probe *probe;
	const char *name;
	int64_t hits;
	struct profile_spec_faults sum;
};

static void add_faults(struct profile_spec_faults *sum, const struct profile_spec_faults *more)
{
	sum->began_late |= more->began_late;
	sum->large_arguments |= more->large_arguments;
	sum->nonzero_arguments |= more->nonzero_arguments;
	sum->size_argument = MAX_OF(sum->size_argument, more->size_argument);
	sum->stray_frees += more->stray_frees;
	sum->repeated_strays += more->repeated_strays;
	sum->examined_strays += more->examined_strays;
	for (size_t i = 0; i < PROFILE_EXAMINED_ARGUMENTS; i++)
		sum->block_arguments[i] += more->block_arguments[i];
	sum->live_addresses += more->live_addresses;
	sum->pointer_sizes += more->pointer_sizes;
	sum->huge_sizes += more->huge_sizes;
}

static const char *name_of(struct profile *profile, const struct probe *probe)
{
	char name[DEMANGLE_BYTES];

	if (probe->raw_symbol[0] == '\0')
		return string_format(&profile->texts, "0x%" PRIx64, probe->address);
	return string_clean(&profile->texts,
			    demangle(probe->raw_symbol, DEMANGLE_NAME, name, sizeof(name))
				    ? name
				    : probe->raw_symbol);
}

/* "12 of 1,000 calls of put". The result lasts as long as the profile. */
static const char *share_of_calls(struct profile *profile, const struct function_faults *faults,
				  uint64_t count)
{
	return string_format(&profile->texts, "%s of %s call%s of %s",
			     figure_grouped((int64_t)count).text, figure_grouped(faults->hits).text,
			     faults->hits == 1 ? "" : "s", faults->name);
}

static bool has_missed_calls(const struct profile *profile, const char *heap)
{
	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];

		if (probe->heap == heap &&
		    (probe->dropped.count > 0 || probe->interrupted.count > 0))
			return true;
	}
	return profile->header.lost[PROFILE_LOST_BLOCK] > 0 ||
	       profile->header.lost[PROFILE_LOST_RECORD] > 0;
}

/* These also take the blocks of allocators that the heap does not name. */
static bool ends_in_general_free(const struct profile *profile, const char *heap)
{
	static const char *const names[] = {"free", "cfree", "__libc_free", "_Zd[la]Pv*",
					    "je_free"};

	for (size_t i = 0; i < profile->probe_count; i++)
		for (size_t k = 0; profile->probes[i].heap == heap && k < COUNT_OF(names); k++)
			if (glob_matches(names[k], span_of(profile->probes[i].raw_symbol)))
				return true;
	return false;
}

/* The argument that named a live block beside most of the stray frees, or 0. */
static size_t likely_pointer(const struct profile_spec_faults *sum)
{
	for (size_t i = 0; i < PROFILE_EXAMINED_ARGUMENTS; i++)
		if (sum->block_arguments[i] > sum->examined_strays / 2)
			return i + 1;
	return 0;
}

/*
 * A block that was allocated unseen is freed unseen too, but only once: after a late start, a
 * repeat shows a fault. With pauses the address may have been allocated again in between.
 */
static bool are_strays_faults(const struct profile *profile, const struct function_faults *faults)
{
	const struct profile_spec_faults *sum = &faults->sum;

	if (sum->stray_frees == 0 || ends_in_general_free(profile, faults->probe->heap))
		return false;
	if ((profile->header.flags & PROFILE_WINDOWED) ||
	    has_missed_calls(profile, faults->probe->heap))
		return (int64_t)sum->stray_frees >= faults->hits &&
		       sum->repeated_strays > sum->stray_frees / 2 && likely_pointer(sum) != 0;
	return !sum->began_late || sum->repeated_strays > 0;
}

static void explain_strays(struct profile *profile, const struct function_faults *faults)
{
	const struct profile_spec_faults *sum = &faults->sum;
	const char *cure =
		"a function that allocates is missing or inlined, or a block is freed twice";

	if (!are_strays_faults(profile, faults))
		return;
	if ((int64_t)sum->stray_frees > faults->hits / 2 && likely_pointer(sum) != 0)
		cure = string_format(&profile->texts, "try ptr=arg%zu", likely_pointer(sum));
	else if ((int64_t)sum->stray_frees >= faults->hits)
		cure = "its ptr= is wrong, or the function that allocates those blocks is missing";
	profile_add_note(profile, PROFILE_NOTE_MISSING,
			 "%s named no live block, so the figures of heap %s are wrong: %s",
			 share_of_calls(profile, faults, sum->stray_frees), faults->probe->heap,
			 cure);
}

/* One missing free shows at each of a heap's allocators: `faults` is of the one that met it most.
 */
static void explain_live_addresses(struct profile *profile, const struct function_faults *faults,
				   const struct function_faults *all, size_t count)
{
	const char *heap = faults->probe->heap;
	const uint64_t own = faults->sum.live_addresses;
	const bool is_standard = strcmp(heap, "malloc") == 0;
	uint64_t others = 0;

	if (own == 0 || profile->header.lost[PROFILE_LOST_FREE] > 0)
		return;
	for (const struct function_faults *other = all; other < all + count; other++) {
		if (other == faults || other->probe->heap != heap)
			continue;
		if (other->sum.live_addresses > own ||
		    (other->sum.live_addresses == own && other < faults))
			return;
		others += other->sum.live_addresses;
	}
	/* No SPEC of the user's is in doubt then, and an unseen free only raises the figures. */
	profile_add_note(
		profile, is_standard ? PROFILE_NOTE_WARNING : PROFILE_NOTE_MISSING,
		"%s%s%s returned the address of a block that was still live, so the live and "
		"peak figures of heap %s are wrong: %s",
		faults->probe->flags & PROFILE_PROBE_SAMPLED ? "at least " : "",
		share_of_calls(profile, faults, own),
		others != 0 ? string_format(&profile->texts, ", and %s of other allocators,",
					    figure_grouped((int64_t)others).text)
			    : "",
		heap,
		is_standard ? "a function that frees is inlined, or unknown to --objects"
			    : "a --free or --reset function is missing or inlined, or its ptr= "
			      "or pool= is wrong");
}

static void explain_sizes(struct profile *profile, const struct function_faults *faults)
{
	const struct profile_spec_faults *sum = &faults->sum;
	const int small = __builtin_ffs(sum->nonzero_arguments & ~sum->large_arguments);
	struct string_table *texts = &profile->texts;

	if (sum->huge_sizes == 0 && (int64_t)sum->pointer_sizes <= faults->hits / 2)
		return;
	profile_add_note(
		profile, PROFILE_NOTE_MISSING,
		"in %s, %s looks like a pointer, so the bytes of heap %s are wrong; %s",
		share_of_calls(profile, faults, sum->pointer_sizes),
		sum->size_argument != 0 ? string_format(texts, "size=arg%u", sum->size_argument)
					: "the size",
		faults->probe->heap,
		small != 0 ? string_format(texts, "try size=arg%d", small)
			   : "name the right argument in size=, with :i32 if it is an int");
}

/* The function's entry in `all`. Each program of a run has probes of its own for it. */
static uint32_t function_number(struct profile *profile, struct map *by_name,
				const struct probe *probe, uint32_t fresh)
{
	const uint64_t name = (uintptr_t)name_of(profile, probe);
	const uint64_t use = (uint64_t)probe->series << 8 | probe->role;

	return fresh != NO_INDEX ? map_intern(by_name, name, use, fresh)
				 : map_get(by_name, name, use);
}

static void explain_faults(struct profile *profile)
{
	const struct profile_index *index = profile->index;
	AUTO(memory_release) struct function_faults *all = NULL;
	AUTO(map_deinit) struct map by_name = {0};
	size_t count = 0;

	for (size_t i = 0; i < index->spec_fault_count; i++) {
		const uint32_t known =
			record_index(index, PROFILE_RECORD_PROBE, index->spec_faults[i].probe);

		if (known == NO_INDEX)
			continue;
		const struct probe *probe = &profile->probes[known];
		const uint32_t number = function_number(profile, &by_name, probe, (uint32_t)count);

		if (number >= count)
			APPEND(all, count) = (struct function_faults){
				.probe = probe, .name = name_of(profile, probe)};
		add_faults(&all[number].sum, &index->spec_faults[i]);
	}
	for (size_t i = 0; count > 0 && i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];
		const uint32_t number =
			probe->heap[0] != '\0' && probe->hits != 0
				? function_number(profile, &by_name, probe, NO_INDEX)
				: MAP_ABSENT;

		if (number < count)
			all[number].hits = value_add(all[number].hits, probe->hits);
	}
	for (size_t i = 0; i < count; i++) {
		explain_sizes(profile, &all[i]);
		explain_strays(profile, &all[i]);
		explain_live_addresses(profile, &all[i], all, count);
	}
}

/* Which kinds of a shipped set's rules exist, and which matched. */
struct set_match {
	bool has_free;
	bool matched_alloc, matched_free;
};

static struct set_match match_of_set(const struct profile *profile, const struct rule *first)
{
	const struct options *options = &profile->options;
	struct set_match match = {0};

	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];
		const bool frees = rule->kind == RULE_FREE || rule->kind == RULE_RESET;

		/* The user may have named what the set lacks. */
		if (!rule_has_heap(rule->kind) || rule->heap != first->heap ||
		    (rule->shipped_set != first->shipped_set && rule->shipped_set != NULL))
			continue;
		match.has_free |= frees;
		match.matched_free |= frees && profile_rule_matched(profile, i);
		match.matched_alloc |=
			rule_allocates(rule->kind) && profile_rule_matched(profile, i);
	}
	return match;
}

static bool has_hit(const struct profile *profile, const char *heap, bool of_allocation)
{
	for (size_t i = 0; i < profile->probe_count; i++)
		if (profile->probes[i].hits > 0 && strcmp(profile->probes[i].heap, heap) == 0 &&
		    (!of_allocation || probe_allocates(&profile->probes[i])))
			return true;
	return false;
}

static bool is_set_hit(const struct profile *profile, const char *set)
{
	const struct options *options = &profile->options;

	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];

		for (size_t k = 0;
		     probe->hits > 0 && probe->heap[0] != '\0' && k < options->rule_count; k++)
			if (options->rules[k].shipped_set == set &&
			    rule_has_heap(options->rules[k].kind) &&
			    pattern_match_symbol(&options->rules[k].pattern, probe->raw_symbol) !=
				    MATCH_NONE)
				return true;
	}
	return false;
}

static void explain_set(struct profile *profile, const struct rule *first)
{
	static const char cause[] = "the set may not fit this release of the allocator";
	const struct set_match match = match_of_set(profile, first);
	const char *heap = profile->options.heaps[first->heap].name;
	const char *set = first->shipped_set;
	const bool is_standard = strcmp(heap, "malloc") == 0;
	/* Many programs map nothing themselves. */
	const bool expects_hits = !is_standard && strcmp(heap, MAPPING_HEAP) != 0 &&
				  !profile->running &&
				  !(profile->header.flags & (PROFILE_WINDOWED | PROFILE_LISTED));

	/* --objects takes several sets on the chance: CPython has a mimalloc that it seldom uses.
	 */
	if (is_standard && (match.matched_alloc == match.matched_free || !is_set_hit(profile, set)))
		return;
	if (match.matched_free && !match.matched_alloc)
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "the patch set %s matched only functions that free, so its "
				 "allocations are not counted: %s",
				 set, cause);
	else if (match.matched_alloc && match.has_free && !match.matched_free)
		profile_add_note(
			profile, PROFILE_NOTE_MISSING,
			"the patch set %s matched only functions that allocate, so its frees "
			"are not counted: %s",
			set, cause);
	else if (match.matched_alloc && expects_hits && !has_hit(profile, heap, true))
		profile_add_note(
			profile, PROFILE_NOTE_WARNING,
			"the patch set %s got no hit%s: the program made no use of it, or %s", set,
			has_hit(profile, heap, false) ? " that allocates" : "", cause);
}

static void explain_garbage(struct profile *profile)
{
	for (size_t i = 0; i < profile->heap_count; i++) {
		const struct process_heap *heap = &profile->heaps[i];

		if ((heap->record.flags & (PROFILE_HEAP_HAS_GARBAGE | PROFILE_HEAP_LIVE_VOID)) ==
		    PROFILE_HEAP_HAS_GARBAGE)
			profile_add_note(
				profile, PROFILE_NOTE_WARNING,
				"the live objects of heap %s include garbage: a process ran no "
				"last "
				"collection, as when it is killed, calls exit! or is still running",
				heap->name);
	}
}

void heap_checks_explain(struct profile *profile)
{
	const struct options *options = &profile->options;
	AUTO(map_deinit) struct map seen = {0};

	explain_faults(profile);
	explain_garbage(profile);
	/* Otherwise the note that a rule matched may be among what was lost. */
	if (profile->header.lost[PROFILE_LOST_RECORD] > 0 || profile->index->missing_bytes > 0)
		return;
	for (uint32_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];

		if (rule->shipped_set != NULL && rule_has_heap(rule->kind) &&
		    map_intern(&seen, (uintptr_t)rule->shipped_set, rule->heap, i) == i)
			explain_set(profile, rule);
	}
}
