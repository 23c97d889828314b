/*
 * Past PROFILE_PROCESSES_KEPT, a process goes on in the records and counters of one with the same
 * name that has ended. So the profile follows the processes that run at once. Hit path.
 */
#pragma once

#include "writer/item_index.h"

/*
 * Takes over a process record, or else appends `fresh`, a struct profile_process, for later ones
 * to take over. Returns 0 without room.
 */
profile_ref merged_process_begin(struct shared_item fresh);

/*
 * The reader pairs an exec record with the next process of its pid, but a merged record keeps only
 * its last pid. So the new program marks its exec record, which can then be used again.
 */
profile_ref merged_exec_add(struct shared_item exec);
void merged_exec_succeeded(uint32_t pid);
