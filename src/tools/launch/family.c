#include "launch/family.h"

#include <stdlib.h>
#include <unistd.h>

#include "inject/mapped_image.h"
#include "util/xalloc.h"

struct newcomer {
	pid_t pid; /* 0 once it is a member */
	pid_t parent;
};

static bool is_member(const struct family *family, pid_t pid)
{
	for (size_t i = 0; i < family->count; i++)
		if (family->members[i].pid == pid)
			return true;
	return false;
}

void family_add(struct family *family, pid_t pid, bool is_named)
{
	if (!is_member(family, pid))
		APPEND(family->members, family->count) =
			(struct relative){.pid = pid, .is_named = is_named};
}

/* The processes that were not listed last time. We may ourselves be a member's child. */
static size_t list_newcomers(struct family *family, struct newcomer **newcomers)
{
	AUTO(memory_release) pid_t *pids = NULL;
	const size_t pid_count = proc_list_ids("/proc", &pids);
	struct map listed = {0};
	size_t count = 0;

	for (size_t i = 0; i < pid_count; i++) {
		(void)map_intern(&listed, (uint64_t)pids[i], 0, 0);
		if (pids[i] != getpid() &&
		    map_get(&family->listed, (uint64_t)pids[i], 0) == MAP_ABSENT)
			APPEND(*newcomers, count) = (struct newcomer){
				pids[i], (pid_t)proc_status_number(pids[i], "PPid")};
	}
	map_deinit(&family->listed);
	family->listed = listed;
	return count;
}

static void admit_newcomers(struct family *family, bool may_be_orphans)
{
	AUTO(memory_release) struct newcomer *newcomers = NULL;
	const size_t count = list_newcomers(family, &newcomers);

	/* Pids wrap around, so a child may be listed before its parent. */
	for (size_t before = SIZE_MAX; before != family->count; may_be_orphans = false) {
		before = family->count;
		for (struct newcomer *new = newcomers; new != NULL &&new < newcomers + count;
		     new ++) {
			if (new->pid == 0 ||
			    !(is_member(family, new->parent) ||
			      (may_be_orphans &&
			       mapped_image_run(new->pid, &(uint64_t){0}) == family->run_id)))
				continue;
			family_add(family, new->pid, false);
			new->pid = 0;
		}
	}
}

void family_poll(struct family *family)
{
	size_t kept = 0;

	admit_newcomers(family, family->run_id != 0);
	for (size_t i = 0; i < family->count; i++) {
		struct relative member = family->members[i];

		member.is_recorded =
			family->run_id != 0 &&
			mapped_image_run(member.pid, &member.image_hint) == family->run_id;
		if (!member.is_recorded && proc_living_thread(member.pid) == 0)
			continue;
		member.unrecorded_polls = member.is_recorded ? 0 : member.unrecorded_polls + 1;
		family->members[kept++] = member;
	}
	family->count = kept;
}

void family_deinit(struct family *family)
{
	free(family->members);
	map_deinit(&family->listed);
}
