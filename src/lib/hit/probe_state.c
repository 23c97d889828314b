#include "hit/probe_state.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "hit/clause_state.h"
#include "hit/entry.h"
#include "hit/mapping_calls.h"
#include "modules/module.h"
#include "os/sigmask.h"
#include "os/syscall.h"
#include "session/session.h"
#include "thread/ignore.h"
#include "unwind/thunks.h"

/* Only its address is wanted: it tells whose unwinder throws the program's exceptions. */
extern void raise_exception(void) __asm__("_Unwind_RaiseException") __attribute__((weak));

static struct arena arena;
static struct probe_state *states;
/* Of modules that have been unloaded. */
static struct probe_state *unused_states;
static bool has_unloaded;

bool probe_state_prepare_returns_for(const struct module *unwinder, bool is_llvms)
{
	enum thunk_dialect dialect = THUNKS_FOR_LIBGCC;

	if (is_llvms || (unwinder != NULL && strstr(unwinder->path, "/libunwind.so.1") != NULL))
		dialect = THUNKS_FOR_LLVM_LIBUNWIND;
	else if (unwinder != NULL && strstr(unwinder->path, "/libunwind") != NULL)
		dialect = THUNKS_FOR_LIBUNWIND;
	return thunks_init(dialect, hit_entry_return);
}

bool probe_state_prepare_returns(void)
{
	return probe_state_prepare_returns_for(module_at((uintptr_t)raise_exception), false);
}

struct probe *hit_new_probe(uintptr_t address)
{
	struct probe_state *state =
		unused_states != NULL ? unused_states : arena_alloc(&arena, sizeof(*state));

	if (state == NULL)
		return NULL;
	unused_states = state->next;
	*state = (struct probe_state){
		.probe = {.entry = hit_entry_pass, .on_trap = dispatch_trap, .address = address},
		.unused_actions = state->unused_actions,
	};
	state->next = states;
	states = state;
	return &state->probe;
}

uint16_t hit_record_flags(const struct rule *rule, unsigned traits)
{
	const bool has_heap = rule_has_heap(rule->kind);
	unsigned flags = 0;

	if (session.options == NULL)
		return 0;
	if (sampling_is_on(action_sampling(rule->kind)) && mapping_call_of(rule) == MAPPING_NONE)
		flags |= PROFILE_PROBE_SAMPLED;
	if (session.is_timed && rule_counts_calls(rule->kind) && (traits & HIT_KEEP_RETURN))
		flags |= PROFILE_PROBE_NEVER_TIMED;
	if (has_heap && session.options->heaps[rule->heap].collected)
		flags |= PROFILE_PROBE_HEAP_COLLECTED;
	return (uint16_t)flags;
}

/* glibc's smallest chunk is four words. libstdc++'s operator new returns what malloc does. */
static bool returns_glibc_chunks(uintptr_t function)
{
	const struct module *module = module_at(function);

	return module != NULL && (strcmp(module->soname, "libc.so.6") == 0 ||
				  strcmp(module->soname, "libstdc++.so.6") == 0);
}

static bool add_clauses(struct action *action, const uintptr_t *symbols)
{
	const struct rule *rule = action->rule;

	if (action->clauses == NULL)
		action->clauses = arena_alloc(&arena, sizeof(*action->clauses));
	if (action->clauses == NULL)
		return false;
	memset(action->clauses, 0, sizeof(*action->clauses));
	memcpy(action->clauses->symbols, symbols, sizeof(action->clauses->symbols));
	action->clauses->holds_descriptors =
		rule_has_heap(rule->kind) && session.options->heaps[rule->heap].holds_descriptors;
	return true;
}

/* A stale pointer to an action must stay readable, so its memory only ever holds actions. */
static struct action *take_action(struct probe_state *state)
{
	struct action *action = state->unused_actions;

	if (action == NULL)
		return arena_alloc(&arena, sizeof(*action));
	state->unused_actions = action->next_unused;
	return action;
}

/* A reloaded module gets its earlier records, and so must get their places in the threads' arrays.
 */
static uint32_t index_for(profile_ref record)
{
	static struct edge_table indices;
	static uint32_t session_number;

	if (session_number != session.number)
		edge_table_clear(&indices);
	session_number = session.number;
	if (record == 0 || !has_unloaded)
		return session_next_action_index();
	uint32_t known = edge_table_find(&indices, record, 1);

	if (known == 0) {
		known = session_next_action_index() + 1;
		(void)edge_table_set(&indices, record, 1, known);
	}
	return known - 1;
}

bool hit_add_action(struct probe *probe, const struct rule *rule, profile_ref record,
		    unsigned traits, const uintptr_t *symbols)
{
	struct probe_state *state = CONTAINER_OF(probe, struct probe_state, probe);
	struct action *action = take_action(state);
	const bool opens_window = rule_opens_window(rule->kind);

	if (action == NULL || (record == 0 && !opens_window))
		return false;
	*action = (struct action){
		.kind = rule->kind,
		.record = record,
		.index = index_for(record),
		.heap = (uint8_t)rule->heap,
		.takes_stack = !session.options->no_stacks,
		.is_timed = session.is_timed && rule_counts_calls(rule->kind),
		.keeps_return = traits & HIT_KEEP_RETURN,
		.trusts_callers = traits & HIT_TRUSTS_CALLERS,
		.sampling = action_sampling(rule->kind),
		.rule = rule,
		.clauses = rule->clauses != NULL ? action->clauses : NULL,
		.function = probe->address,
		.session_number = session.number,
		.mapping_call = mapping_call_of(rule),
	};

	if ((traits & HIT_STANDARD_ABI) && rule_has_heap(rule->kind) &&
	    session.standard_slots < STANDARD_SLOTS - 1)
		action->standard_slot = ++session.standard_slots;
	if (rule_allocates(rule->kind) &&
	    (rule->shipped_set == NULL || !returns_glibc_chunks(probe->address)))
		STORE_RELEASE(session.heaps[rule->heap].is_widely_spaced, false);
	if (rule->clauses != NULL && !add_clauses(action, symbols))
		return false;

	struct action **link = &state->actions;

	while (*link != NULL && !opens_window)
		link = &(*link)->next;
	action->next = *link;
	/* The other entries handle one action only, so leave them before adding another. */
	state->is_go = (traits & HIT_GO) != 0;
	if (!state->is_go)
		STORE_RELEASE(probe->entry, hit_entry_general);
	STORE_RELEASE(*link, action);
	state->has_standard_abi |= (traits & HIT_STANDARD_ABI) != 0;
	entry_choose(state);
	return true;
}

/* The actions keep their `next`, for a hit that is going through them. */
static void drop_actions(struct probe_state *state)
{
	for (struct action *action = EXCHANGE(state->actions, NULL); action != NULL;
	     action = action->next) {
		action->next_unused = state->unused_actions;
		state->unused_actions = action;
	}
	entry_choose(state);
}

void probe_state_drop_actions(void)
{
	for (struct probe_state *state = states; state != NULL; state = state->next)
		drop_actions(state);
}

void probe_state_forget_range(uintptr_t start, uintptr_t end)
{
	for (struct probe_state **link = &states; *link != NULL;) {
		struct probe_state *state = *link;

		if (state->probe.address - start >= end - start) {
			link = &state->next;
			continue;
		}
		drop_actions(state);
		*link = state->next;
		state->next = unused_states;
		unused_states = state;
		has_unloaded = true;
	}
}

static void run_hooks(const struct probe_state *state, const struct registers *at_entry)
{
	/* Hits are ignored while the hooks run, so the program's handlers must wait. */
	const uint64_t held = signals_hold();

	thread_ignore_begin();

	const int saved_errno = errno;

	for (size_t i = 0; i < PROBE_HOOKS && LOAD_ACQUIRE(state->hooks[i]) != NULL; i++)
		state->hooks[i](at_entry);
	errno = saved_errno;
	thread_ignore_end();
	signals_release(held);
}

static hit_hook *light_hooks[PROBE_HOOKS];

static bool is_light(hit_hook *hook)
{
	for (size_t i = 0; i < COUNT_OF(light_hooks); i++)
		if (light_hooks[i] == hook)
			return true;
	return false;
}

void hit_declare_light_hook(hit_hook *hook)
{
	for (size_t i = 0; i < COUNT_OF(light_hooks) && !is_light(hook); i++)
		if (light_hooks[i] == NULL)
			light_hooks[i] = hook;
}

bool hit_add_hook(struct probe *probe, hit_hook *hook, bool is_go)
{
	struct probe_state *state = CONTAINER_OF(probe, struct probe_state, probe);

	if (hook == NULL)
		return true;
	if (is_light(hook)) {
		state->is_go = is_go;
		STORE_RELEASE(state->light_hook, hook);
		STORE_RELEASE(state->run_hooks, run_hooks);
		entry_choose(state);
		return true;
	}
	for (size_t i = 0; i < PROBE_HOOKS; i++) {
		if (state->hooks[i] != NULL && state->hooks[i] != hook)
			continue;
		STORE_RELEASE(state->hooks[i], hook);
		STORE_RELEASE(state->run_hooks, run_hooks);
		entry_choose(state);
		return true;
	}
	return false;
}
