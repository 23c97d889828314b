#include "scan/run_survey.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "config/heap_names.h"
#include "ptrace/proc.h"
#include "ptrace/stop.h"
#include "scan/chunk_walk.h"
#include "scan/process_memory.h"
#include "util/xalloc.h"

static void survey_probe(struct run_survey *survey, struct cursor record)
{
	const struct profile_probe *probe = cursor_take(&record, sizeof(*probe));

	if (probe == NULL || probe->role < PROFILE_ROLE_ALLOC || probe->role > PROFILE_ROLE_RESET)
		return;
	(void)cursor_text(&record);
	const bool maps = strcmp(cursor_text(&record), MAPPING_HEAP) == 0;
	const bool is_refused = cursor_text(&record)[0] != '\0';

	if (is_refused && !maps && probe->role != PROFILE_ROLE_ALLOC)
		survey->flags |= PROFILE_SNAPSHOT_UNSEEN_FREES;
	if (is_refused || probe->dropped.count != 0 || probe->interrupted.count != 0)
		survey->flags |= PROFILE_SNAPSHOT_UNRECORDED;
}

static void survey_record(struct run_survey *survey, uint32_t type, profile_ref ref,
			  struct cursor record)
{
	if (type == PROFILE_RECORD_PROBE) {
		survey_probe(survey, record);
	} else if (type == PROFILE_RECORD_PROCESS) {
		const struct profile_process *process = cursor_take(&record, sizeof(*process));

		if (process != NULL && process->state == PROFILE_PROCESS_RUNNING)
			APPEND(survey->running, survey->running_count) =
				(struct surveyed_process){ref, (pid_t)process->pid};
	} else if (type == PROFILE_RECORD_DIRECTORY) {
		const struct profile_directory *directory =
			cursor_take(&record, sizeof(*directory));

		if (directory != NULL)
			APPEND(survey->directories, survey->directory_count) = directory->address;
	}
}

static void survey_chunk(struct run_survey *survey, const struct chunk_walk *walk)
{
	for (size_t at = 0; at + sizeof(struct profile_record) <= walk->head.used;) {
		const struct profile_record *record = (const void *)(walk->items + at);

		if (record->size == 0 || record->size % PROFILE_REF_BYTES != 0 ||
		    record->size > walk->head.used - at)
			return;
		survey_record(survey, record->type, chunk_walk_ref(walk, at),
			      cursor_over(record, record->size));
		at += record->size;
	}
}

void run_survey_init(struct run_survey *survey, int fd)
{
	AUTO(chunk_walk_deinit) struct chunk_walk walk;
	const struct profile_header *header = &walk.header;

	chunk_walk_init(&walk, fd);
	*survey = (struct run_survey){.fd = fd, .header = *header};
	while (chunk_walk_next(&walk, PROFILE_CHUNK_RECORDS))
		if (chunk_walk_read(&walk))
			survey_chunk(survey, &walk);
	if ((header->flags & PROFILE_WINDOWED) || header->every != 0 || header->sample_bytes != 0 ||
	    header->lost[PROFILE_LOST_BLOCK] != 0 || header->lost[PROFILE_LOST_RECORD] != 0)
		survey->flags |= PROFILE_SNAPSHOT_UNRECORDED;
	if (header->lost[PROFILE_LOST_FREE] != 0 || header->lost[PROFILE_LOST_RECORD] != 0)
		survey->flags |= PROFILE_SNAPSHOT_UNSEEN_FREES;
}

void run_survey_deinit(struct run_survey *survey)
{
	free(survey->running);
	free(survey->directories);
	*survey = (struct run_survey){0};
}

bool scan_directory_read(struct scan_directory *directory, pid_t tid, uint64_t address,
			 uint64_t run_id)
{
	return process_read(tid, address, directory, sizeof(*directory)) &&
	       directory->magic == SCAN_MAGIC && directory->run_id == run_id;
}

/* Sets the target's directory if its pid is the process. Returns the record that it names. */
static profile_ref try_pid(const struct run_survey *survey, pid_t own_pid,
			   struct scan_target *target)
{
	const pid_t tid = proc_status_number(target->pid, "NSpid") == own_pid
				  ? proc_living_thread(target->pid)
				  : 0;
	struct scan_directory directory;

	for (size_t i = survey->directory_count; tid != 0 && i-- > 0;) {
		target->directory = survey->directories[i];
		if (scan_directory_read(&directory, tid, target->directory, survey->header.run_id))
			return directory.process;
	}
	return 0;
}

bool run_survey_find(const struct run_survey *survey, struct surveyed_process process,
		     struct scan_target *target, struct error *err)
{
	AUTO(memory_release) pid_t *pids = NULL;

	*target = (struct scan_target){process.ref, process.pid, 0};
	if (try_pid(survey, process.pid, target) == process.ref)
		return true;
	/* It may be in a container, where it has another pid. */
	for (size_t i = proc_list_ids("/proc", &pids); i-- > 0;) {
		target->pid = pids[i];
		if (try_pid(survey, process.pid, target) == process.ref)
			return true;
	}
	/* A forked child has its parent's directory until it allocates. */
	target->pid = process.pid;
	const profile_ref named = try_pid(survey, process.pid, target);

	if (named != 0 && named < process.ref)
		return true;
	if (named != 0 || proc_living_thread(process.pid) == 0) {
		fail(err, "it has ended, or its container hides it");
		errno = ESRCH;
		return false;
	}
	if (ptrace_check_permission(process.pid, err))
		fail(err, "its memory cannot be read: is ptrace forbidden here?");
	errno = EPERM;
	return false;
}
