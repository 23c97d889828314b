#include "inject/mapped_image.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/xalloc.h"

static bool read_state(const struct stopped_process *process, uint64_t control,
		       struct image_state *state)
{
	uint64_t magic = 0;

	return stopped_process_read(process, control, &magic, sizeof(magic)) &&
	       magic == IMAGE_MAGIC &&
	       stopped_process_read(process, control + offsetof(struct image_control, state), state,
				    sizeof(*state));
}

bool mapped_image_next(const struct stopped_process *process, const struct proc_maps *maps,
		       size_t *index, struct mapped_image *image)
{
	while (*index < maps->count) {
		const struct proc_mapping *mapping = &maps->mappings[(*index)++];
		/* Its low half is at the same place in both classes of ELF. */
		uint32_t entry = 0;

		if (mapping->offset != 0 || strstr(mapping->path, "/" IMAGE_FILE_NAME) == NULL ||
		    !stopped_process_read(process, mapping->start + offsetof(Elf32_Ehdr, e_entry),
					  &entry, sizeof(entry)))
			continue;
		*image = (struct mapped_image){.base = mapping->start,
					       .control = mapping->start + entry};
		if (read_state(process, image->control, &image->state))
			return true;
	}
	return false;
}

static uint64_t find_run(const struct stopped_process *process, uint64_t *hint)
{
	AUTO(proc_maps_deinit) struct proc_maps maps = {0};
	struct mapped_image image;

	if (*hint != 0 && read_state(process, *hint, &image.state) && image.state.run_id != 0)
		return image.state.run_id;
	(void)proc_maps_init(&maps, process->pid);
	for (size_t i = 0; mapped_image_next(process, &maps, &i, &image);) {
		*hint = image.control;
		if (image.state.run_id != 0)
			return image.state.run_id;
	}
	return 0;
}

uint64_t mapped_image_run(pid_t pid, uint64_t *hint)
{
	struct stopped_process process = {.pid = proc_living_thread(pid)};
	AUTO(memory_release) char *path = memory_format("/proc/%d/mem", process.pid);

	process.memory = open(path, O_RDONLY | O_CLOEXEC);
	if (process.memory < 0)
		return 0;
	const uint64_t run = find_run(&process, hint);

	close(process.memory);
	return run;
}
