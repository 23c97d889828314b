#include "instrument/apply.h"

#include "hit/probe_state.h"
#include "instrument/instrument.h"
#include "instrument/probe_records.h"
#include "instrument/traits.h"
#include "modules/loaded_elf.h"
#include "os/thread_count.h"
#include "patch/batch.h"
#include "patch/installed.h"
#include "sigtrap/guard.h"

#define BUSY "other threads were running, so it could not be patched"

struct arming {
	struct run *run;
	const struct module *module;
	struct target *targets;
	size_t target_count;
	struct probe_batch batch;
	bool serves_rules; /* and not hooks alone */
	bool is_busy;
};

static size_t probe_count;
static bool has_go_code;

static bool is_listing(const struct run *run)
{
	return run->options != NULL && run->options->list;
}

enum refusal arm_guard(const struct run *run)
{
	if (is_listing(run))
		return has_go_code ? REFUSE_RAW_SIGNAL_CALLS : REFUSE_NOTHING;
	return guard_start(process_has_other_threads());
}

void arm_introduce(const struct module *module)
{
	const enum refusal why = guard_add_module(module);

	has_go_code |= module->is_go;
	if (why != REFUSE_NOTHING)
		records_note(PROFILE_NOTE_MISSING,
			     "probes that use breakpoints stopped counting when %s was loaded: %s",
			     module->path, refusal_text(why));
}

void arm_forget(const struct module *module)
{
	probe_count -= module->attachment->probe_count;
	armed_forget_range(module->start, module->end);
}

/* Returns whether any finding is left that needs the probe. */
static bool judge(const struct arming *arming, const struct target *target, struct extent go_code)
{
	const bool is_go = extent_holds(go_code, target->address);
	bool is_wanted = false;

	for (struct finding *finding = target->findings; finding; finding = finding->next) {
		if (finding->refusal == NULL)
			finding->refusal = is_go ? "Go code runs on stacks too small for a probe"
						 : traits_refusal(target, finding->rule);
		finding->traits = traits_of(arming->run, arming->module, target, finding->rule);
		is_wanted |= finding->refusal == NULL;
	}
	return is_wanted;
}

static struct probe_request request_for(const struct arming *arming, const struct target *target,
					bool is_wanted)
{
	const struct module *module = arming->module;
	const enum engine_choice choice = is_wanted ? arming->run->options->engine : ENGINE_JUMP;
	struct probe_request request = {
		.address = target->address,
		.next_symbol = function_start_after(module, target->address),
		.cold = target->cold,
		.parent = target->parent,
		.choice = target->has_hook && choice != ENGINE_AUTO ? ENGINE_JUMP : choice,
	};
	struct extent function;

	if (function_holding(module, target->address, &function))
		request.size = function.end - target->address;
	else if (target->address == image_first_initializer(module))
		request.size = request.next_symbol - target->address;
	return request;
}

static void make_requests(struct arming *arming)
{
	const struct extent go_code = traits_go_code(arming->module);
	struct probe_batch *batch = &arming->batch;
	size_t excess = 0;

	for (size_t i = 0; i < arming->target_count; i++) {
		struct target *target = &arming->targets[i];
		const bool is_wanted = judge(arming, target, go_code);

		if (is_wanted && !target->has_hook &&
		    probe_count - arming->module->attachment->probe_count + batch->count >=
			    OPTIONS_MAX_PROBES) {
			target->findings = NULL;
			excess++;
		} else if (is_wanted || target->has_hook) {
			batch->requests[batch->count++] = request_for(arming, target, is_wanted);
			arming->serves_rules |= is_wanted;
		}
	}
	if (excess > 0)
		records_note(PROFILE_NOTE_MISSING,
			     "%zu functions of %s are not counted: the limit is %d probes", excess,
			     arming->module->path, OPTIONS_MAX_PROBES);
}

static bool needs_patch(const struct probe_request *request)
{
	return request->engine != PROFILE_ENGINE_NONE && !request->was_armed;
}

static bool must_wait_for_threads(const struct arming *arming)
{
	if (arming->module->attachment->is_idle)
		return false;
	for (size_t i = 0; i < arming->batch.count; i++)
		if (needs_patch(&arming->batch.requests[i]))
			return arming->serves_rules ? threads_keep_running()
						    : process_has_other_threads();
	return false;
}

static void make_probes(struct arming *arming)
{
	for (size_t i = 0; i < arming->batch.count; i++) {
		struct probe_request *request = &arming->batch.requests[i];

		if (!needs_patch(request))
			continue;
		request->probe = hit_new_probe(request->address);
		if (request->probe == NULL) {
			request->engine = PROFILE_ENGINE_NONE;
			request->refusal = REFUSE_NO_MEMORY;
			continue;
		}
		arming->module->attachment->probe_count++;
		probe_count++;
	}
}

static void patch(struct arming *arming)
{
	struct probe_batch *batch = &arming->batch;

	probe_batch_plan(batch);
	arming->is_busy = must_wait_for_threads(arming);
	if (arming->is_busy)
		return;
	if (probe_batch_needs_breakpoints(batch))
		probe_batch_refuse_breakpoints(batch, arm_guard(arming->run));
	if (is_listing(arming->run))
		return;
	make_probes(arming);
	probe_batch_arm(batch);
}

static const char *refusal_of(const struct arming *arming, const struct probe_request *request)
{
	if (request->engine == PROFILE_ENGINE_NONE)
		return refusal_text(request->refusal);
	return arming->is_busy && needs_patch(request) ? BUSY : NULL;
}

static void settle_hooks(const struct arming *arming, const struct probe_request *request)
{
	for (struct hook *hook = arming->module->attachment->hooks; hook; hook = hook->next) {
		if (hook->address != request->address || hook->state != HOOK_WANTED)
			continue;
		hook->failure = refusal_of(arming, request);
		if (hook->failure == NULL && !is_listing(arming->run) &&
		    !hit_add_hook(request->probe, hook->function))
			hook->failure = refusal_text(REFUSE_NO_MEMORY);
		hook->state = hook->failure == NULL ? HOOK_SET : HOOK_FAILED;
		if (hook->failure != NULL && hook->name != NULL)
			records_note(PROFILE_NOTE_WARNING, "calls of %s are not followed: %s",
				     hook->name, hook->failure);
	}
}

static void remember(struct attachment *attachment, const struct use *use)
{
	struct use *kept = arena_alloc(&attachment->uses_arena, sizeof(*kept));

	if (kept == NULL)
		return;
	*kept = *use;
	kept->next = attachment->uses;
	attachment->uses = kept;
}

static void apply(const struct arming *arming, const struct target *target,
		  const struct finding *finding, const struct probe_request *request)
{
	struct run *run = arming->run;
	const char *refusal = finding->refusal ? finding->refusal : refusal_of(arming, request);
	struct profile_probe fields = {.flags = hit_record_flags(finding->rule, finding->traits)};
	struct use use = {.address = target->address, .rule = finding->rule};

	if (refusal == NULL) {
		fields.engine = (uint8_t)request->engine;
		if (request->counts_loops)
			fields.flags |= PROFILE_PROBE_COUNTS_LOOPS;
		if (run->options->engine == ENGINE_LEAPFROG &&
		    request->engine == PROFILE_ENGINE_TRAP)
			fields.flags |= PROFILE_PROBE_BECAME_TRAP;
	}
	use.record = records_add_probe(run, arming->module, &use, &fields, target->name, refusal);
	use.is_leapfrog = use.record != 0 && fields.engine == PROFILE_ENGINE_LEAPFROG;
	remember(arming->module->attachment, &use);
	if (refusal == NULL && use.record != 0 && !is_listing(run) &&
	    !hit_add_action(request->probe, finding->rule, use.record, finding->traits))
		run->lacked_memory = true;
}

static void apply_all(const struct arming *arming)
{
	static const struct probe_request none;
	size_t next = 0;

	for (size_t i = 0; i < arming->target_count; i++) {
		const struct target *target = &arming->targets[i];
		const struct probe_request *request = &none;

		if (next < arming->batch.count &&
		    arming->batch.requests[next].address == target->address)
			request = &arming->batch.requests[next++];
		if (target->has_hook)
			settle_hooks(arming, request);
		for (const struct finding *finding = target->findings; finding;
		     finding = finding->next)
			apply(arming, target, finding, request);
	}
}

bool arm_module(struct run *run, const struct module *module)
{
	struct arming arming = {.run = run, .module = module, .batch.module = module};

	arming.target_count = targets_make(run, module, &arming.targets);
	module->attachment->findings = NULL;
	if (arming.target_count == 0)
		return true;
	arming.batch.requests = run_scratch(run, arming.target_count, sizeof(struct probe_request));
	if (arming.batch.requests == NULL)
		return true;
	make_requests(&arming);
	if (arming.batch.count > 0)
		patch(&arming);
	apply_all(&arming);
	probe_batch_deinit(&arming.batch);
	return !(arming.is_busy && arming.serves_rules);
}
