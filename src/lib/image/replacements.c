#include "image/replacements.h"

#include <string.h>
#include <sys/types.h>

#include "agent/process_hooks.h"
#include "format/image_control.h"
#include "hit/probe_state.h"
#include "instrument/instrument.h"
#include "instrument/return_safety.h"
#include "modules/loaded.h"
#include "modules/symbol_tables.h"
#include "modules/symbols.h"
#include "patch/stub_region.h"
#include "patch/x86/decode.h"

/* The start of glibc's struct dl_find_object, which older headers lack. */
struct found_object {
	unsigned long long flags;
	uintptr_t start, end;
	struct link_map *map;
	const void *eh_frame_hdr;
	void *data_base; /* on i386; elsewhere it is reserved */
};

typedef int phdr_callback(struct dl_phdr_info *info, size_t size, void *context);

enum replaced {
	FIND_OBJECT,
	ITERATE_PHDR,
	FORK,
	REPLACED_FUNCTIONS,
};

static const struct module *image;
static const void *originals[REPLACED_FUNCTIONS];
static uintptr_t addresses[REPLACED_FUNCTIONS];
static bool was_asked;

static int find_object(void *address, struct found_object *result)
{
	static struct link_map map = {.l_name = IMAGE_FILE_NAME};

	if (!module_holds(image, (uintptr_t)address))
		return ((__typeof__(find_object) *)originals[FIND_OBJECT])(address, result);
	STORE_RELEASE(was_asked, true);
	map.l_addr = image->bias;
	*result = (struct found_object){.start = image->start,
					.end = image->end,
					.map = &map,
					.eh_frame_hdr = image->eh_frame_hdr};
	return 0;
}

/* The image comes last, since callers take the first module for the executable. */
static int iterate_phdr(phdr_callback *callback, void *context)
{
	int result = ((__typeof__(iterate_phdr) *)originals[ITERATE_PHDR])(callback, context);
	struct dl_phdr_info info = {.dlpi_addr = image->bias,
				    .dlpi_name = IMAGE_FILE_NAME,
				    .dlpi_phdr = image->segments,
				    .dlpi_phnum = (ElfW(Half))image->segment_count};

	if (result != 0)
		return result;
	/* Without the counts of loads and unloads, libgcc leaves the image out of its cache. */
	result = callback(&info, offsetof(struct dl_phdr_info, dlpi_adds), context);
	if (result != 0)
		STORE_RELEASE(was_asked, true);
	return result;
}

static pid_t fork_and_notice(void)
{
	const pid_t child = ((__typeof__(fork_and_notice) *)originals[FORK])();

	if (child == 0)
		process_after_fork();
	return child;
}

static const struct {
	const char *name;
	const void *function;
} replacements[] = {
	[FIND_OBJECT] = {"_dl_find_object", (const void *)find_object},
	[ITERATE_PHDR] = {"dl_iterate_phdr", (const void *)iterate_phdr},
	[FORK] = {"fork", (const void *)fork_and_notice},
};

/* The first module that defines `name`, as the loader would search. */
static const struct module *definer_of(const char *name)
{
	for (size_t i = 0; i < loaded_count(); i++)
		if (loaded_get(i)->in_main_namespace && symbols_address(loaded_get(i), name) != 0)
			return loaded_get(i);
	return NULL;
}

void replacements_request(void)
{
	const struct module *libc = loaded_libc();
	const struct module *unwinder = definer_of("_Unwind_RaiseException");

	image = module_at((uintptr_t)find_object);
	(void)probe_state_prepare_returns_for(
		unwinder, unwinder != NULL && symbols_address(unwinder, "unw_step") != 0);
	for (size_t i = 0; libc != NULL && i < COUNT_OF(replacements); i++) {
		addresses[i] = symbols_address(libc, replacements[i].name);
		(void)instrument_hook(libc, replacements[i].name, NULL);
	}
	/* It may have an unwinder that cannot be told of the thunks. */
	if (libc != NULL && libc->is_static &&
	    (!symbols_read_full(libc) || libc->symbols->made_bytes != 0))
		return_safety_keep_all();
}

bool replacements_set(struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(replacements); i++) {
		if (addresses[i] == 0)
			continue;
		const size_t offset = decode_is_endbr((const uint8_t *)addresses[i], ENDBR_BYTES)
					      ? ENDBR_BYTES
					      : 0;
		const struct patch_site *site = patch_site_in(
			(struct extent){addresses[i] + offset, addresses[i] + offset + 1});

		if (site != NULL && site->probe != NULL) {
			originals[i] = (const void *)site->resume;
			site->probe->resume = replacements[i].function;
		} else if (i != FORK) {
			return fail(err, "its %s cannot be patched, so an exception might abort it",
				    replacements[i].name);
		}
	}
	return true;
}

bool replacements_serve_unwinder(const struct probe *probe)
{
	return probe->resume == replacements[FIND_OBJECT].function ||
	       probe->resume == replacements[ITERATE_PHDR].function;
}

bool replacements_hold(const struct probe *probe)
{
	return replacements_serve_unwinder(probe) || probe->resume == replacements[FORK].function;
}

bool replacements_were_asked(void)
{
	return LOAD_ACQUIRE(was_asked);
}
