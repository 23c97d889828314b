#include "instrument/apply.h"

#include "hit/probe_state.h"
#include "instrument/data_symbols.h"
#include "instrument/probe_records.h"
#include "instrument/traits.h"
#include "instrument/x86/go_traits.h"
#include "modules/loaded_elf.h"
#include "patch/batch.h"
#include "patch/installed.h"
#include "patch/permission.h"
#include "session/session.h"
#include "sigtrap/guard.h"

#define BUSY "other threads were running, so it could not be patched"

struct application {
	struct instrument_pass *pass;
	const struct module *module;
	struct probe_point *points;
	size_t point_count;
	struct probe_batch batch;
	struct extent go_code;
	bool serves_rules; /* and not hooks alone */
	bool is_busy;
};

static const enum profile_engine engines[] = {
	[PATCH_ENGINE_NONE] = PROFILE_ENGINE_NONE,
	[PATCH_ENGINE_JUMP] = PROFILE_ENGINE_JUMP,
	[PATCH_ENGINE_TRAP] = PROFILE_ENGINE_TRAP,
	[PATCH_ENGINE_LEAPFROG] = PROFILE_ENGINE_LEAPFROG,
};

static size_t probe_count;
static bool has_go_code;

static bool is_listing(const struct instrument_pass *pass)
{
	return pass->options != NULL && pass->options->list;
}

enum refusal apply_start_guard(const struct instrument_pass *pass)
{
	if (is_listing(pass))
		return has_go_code ? REFUSE_RAW_SIGNAL_CALLS : REFUSE_NOTHING;
	return guard_start();
}

void apply_note_loaded(const struct module *module)
{
	const enum refusal why = guard_add_module(module);

	has_go_code |= module->is_go;
	if (why != REFUSE_NOTHING)
		records_note(PROFILE_NOTE_MISSING,
			     "probes that use breakpoints stopped counting when %s was loaded: %s",
			     module->path, refusal_text(why));
}

void apply_note_unloaded(const struct module *module)
{
	probe_count -= module->state->probe_count;
	installed_forget_range(module->start, module->end);
}

static const struct data_symbols *symbols_of(const struct application *application,
					     const struct rule *rule)
{
	return data_symbols_find(application->pass, application->module, rule);
}

static const char *clauses_refusal(const struct application *application,
				   const struct rule_match *match)
{
	if ((match->traits & HIT_KEEP_RETURN) && rule_awaits_return(match->rule))
		return "its return cannot be watched safely, so its SPEC can use neither result "
		       "nor "
		       "time";
	return symbols_of(application, match->rule)->refusal;
}

/* Returns whether any match is left that needs the probe. */
static bool check_matches(const struct application *application, const struct probe_point *point)
{
	const bool is_go = extent_holds(application->go_code, point->address);
	bool is_wanted = false;

	for (struct rule_match *match = point->matches; match; match = match->next) {
		if (match->refusal == NULL)
			match->refusal =
				is_go ? go_traits_refusal(application->pass->options,
							  application->module, point, match->rule)
				      : traits_refusal(point, match->rule);
		match->traits = is_go ? HIT_GO | HIT_KEEP_RETURN
				      : traits_of(application->pass, application->module, point,
						  match->rule);
		if (match->refusal == NULL && match->rule->clauses != NULL)
			match->refusal = clauses_refusal(application, match);
		is_wanted |= match->refusal == NULL;
	}
	return is_wanted;
}

static const bool *bypass_for(const struct probe_point *point)
{
	for (const struct rule_match *match = point->matches; match; match = match->next)
		if (session.skips_allocators && match->refusal == NULL &&
		    (match->traits & HIT_STANDARD_ABI))
			return &session.skips_allocators;
	return NULL;
}

static struct probe_request request_for(const struct application *application,
					const struct probe_point *point, bool is_wanted)
{
	const struct module *module = application->module;
	const enum engine_choice choice =
		is_wanted ? application->pass->options->engine : ENGINE_JUMP;
	struct probe_request request = {
		.address = point->address,
		.next_symbol = function_start_after(module, point->address),
		.cold = point->cold,
		.forwarders = point->forwarders,
		.choice = point->has_hook && choice != ENGINE_AUTO ? ENGINE_JUMP : choice,
		.bypass = bypass_for(point),
	};
	struct extent function;

	if (function_holding(module, point->address, &function))
		request.size = function.end - point->address;
	else if (point->address == loaded_elf_first_initializer(module))
		request.size = request.next_symbol - point->address;
	return request;
}

static void make_requests(struct application *application)
{
	application->go_code = traits_go_code(application->module);
	struct probe_batch *batch = &application->batch;
	size_t excess = 0;

	for (size_t i = 0; i < application->point_count; i++) {
		struct probe_point *point = &application->points[i];
		const bool is_wanted = check_matches(application, point);

		if (is_wanted && !point->has_hook &&
		    probe_count - application->module->state->probe_count + batch->count >=
			    OPTIONS_MAX_PROBES) {
			point->matches = NULL;
			excess++;
		} else if (is_wanted || point->has_hook) {
			batch->requests[batch->count++] =
				request_for(application, point, is_wanted);
			application->serves_rules |= is_wanted;
		}
	}
	if (excess > 0)
		records_note(PROFILE_NOTE_MISSING,
			     "%zu functions of %s are not counted: the limit is %d probes", excess,
			     application->module->path, OPTIONS_MAX_PROBES);
}

static bool needs_patch(const struct probe_request *request)
{
	return request->engine != PATCH_ENGINE_NONE && !request->was_installed;
}

static bool must_wait_for_threads(const struct application *application)
{
	for (size_t i = 0; i < application->batch.count; i++)
		if (needs_patch(&application->batch.requests[i]))
			return application->serves_rules
				       ? !patch_may_write_soon(application->module)
				       : !patch_may_write(application->module);
	return false;
}

static void make_probes(struct application *application)
{
	for (size_t i = 0; i < application->batch.count; i++) {
		struct probe_request *request = &application->batch.requests[i];

		if (!needs_patch(request))
			continue;
		request->probe = hit_new_probe(request->address);
		if (request->probe == NULL) {
			request->engine = PATCH_ENGINE_NONE;
			request->refusal = REFUSE_NO_MEMORY;
			continue;
		}
		application->module->state->probe_count++;
		probe_count++;
	}
}

static void patch(struct application *application)
{
	struct probe_batch *batch = &application->batch;

	probe_batch_plan(batch);
	application->is_busy = must_wait_for_threads(application);
	if (application->is_busy)
		return;
	if (probe_batch_needs_breakpoints(batch))
		probe_batch_refuse_breakpoints(batch, apply_start_guard(application->pass));
	if (is_listing(application->pass))
		return;
	make_probes(application);
	probe_batch_install(batch);
}

static const char *refusal_of(const struct application *application,
			      const struct probe_request *request)
{
	if (request->engine == PATCH_ENGINE_NONE)
		return refusal_text(request->refusal);
	return application->is_busy && needs_patch(request) ? BUSY : NULL;
}

static void finish_hooks(const struct application *application, const struct probe_request *request)
{
	for (struct hook *hook = application->module->state->hooks; hook; hook = hook->next) {
		if (hook->address != request->address || hook->state != HOOK_WANTED)
			continue;
		hook->failure = refusal_of(application, request);
		if (hook->failure == NULL && !is_listing(application->pass) &&
		    !hit_add_hook(request->probe, hook->function,
				  extent_holds(application->go_code, hook->address)))
			hook->failure = refusal_text(REFUSE_NO_MEMORY);
		hook->was_only_listed = is_listing(application->pass);
		hook->state = hook->failure == NULL ? HOOK_SET : HOOK_FAILED;
		if (hook->state == HOOK_SET && hook->when_set != NULL)
			hook->when_set();
		if (hook->failure != NULL && hook->name != NULL)
			records_note(PROFILE_NOTE_WARNING, "calls of %s are not followed: %s",
				     hook->name, hook->failure);
	}
}

static void remember(struct module_state *state, const struct applied_rule *applied)
{
	struct applied_rule *kept = arena_alloc(&state->applied_arena, sizeof(*kept));

	if (kept == NULL)
		return;
	*kept = *applied;
	kept->next = state->applied_rules;
	state->applied_rules = kept;
}

static void apply(const struct application *application, const struct probe_point *point,
		  const struct rule_match *match, const struct probe_request *request)
{
	struct instrument_pass *pass = application->pass;
	const char *refusal = match->refusal ? match->refusal : refusal_of(application, request);
	struct profile_probe fields = {.flags = hit_record_flags(match->rule, match->traits)};
	struct applied_rule applied = {.address = point->address, .rule = match->rule};

	if (refusal == NULL) {
		fields.engine = (uint8_t)engines[request->engine];
		if (request->counts_loops)
			fields.flags |= PROFILE_PROBE_COUNTS_LOOPS;
		if (pass->options->engine == ENGINE_LEAPFROG &&
		    request->engine == PATCH_ENGINE_TRAP)
			fields.flags |= PROFILE_PROBE_BECAME_TRAP;
	}
	applied.record = probe_records_add(pass, application->module, &applied, &fields,
					   point->name, refusal);
	applied.is_leapfrog = applied.record != 0 && fields.engine == PROFILE_ENGINE_LEAPFROG;
	remember(application->module->state, &applied);
	if (refusal == NULL && applied.record != 0 && !is_listing(pass) &&
	    !hit_add_action(request->probe, match->rule, applied.record, match->traits,
			    symbols_of(application, match->rule)->addresses))
		pass->lacked_memory = true;
}

static void apply_all(const struct application *application)
{
	static const struct probe_request none;
	size_t next = 0;

	for (size_t i = 0; i < application->point_count; i++) {
		const struct probe_point *point = &application->points[i];
		const struct probe_request *request = &none;

		if (next < application->batch.count &&
		    application->batch.requests[next].address == point->address)
			request = &application->batch.requests[next++];
		if (point->has_hook)
			finish_hooks(application, request);
		for (const struct rule_match *match = point->matches; match; match = match->next)
			apply(application, point, match, request);
	}
}

bool apply_to_module(struct instrument_pass *pass, const struct module *module)
{
	struct application application = {.pass = pass, .module = module, .batch.module = module};

	application.point_count = probe_points_make(pass, module, &application.points);
	module->state->matches = NULL;
	if (application.point_count == 0)
		return true;
	application.batch.requests =
		pass_scratch(pass, application.point_count, sizeof(struct probe_request));
	if (application.batch.requests == NULL)
		return true;
	make_requests(&application);
	if (application.batch.count > 0)
		patch(&application);
	apply_all(&application);
	probe_batch_deinit(&application.batch);
	return !(application.is_busy && application.serves_rules);
}
