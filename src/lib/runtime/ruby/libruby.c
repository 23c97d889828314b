#include "runtime/ruby/libruby.h"

#include "modules/eh_frame.h"
#include "modules/symbols.h"

/* The loop has a label for each of about 200 instructions; the regexp engine's has about 100. */
#define LEAST_LABELS 150
#define LARGEST_LOOP_BYTES ((uintptr_t)256 << 10)

struct ruby_api ruby;

static void *find(const struct module *module, const char *name)
{
	return (void *)symbols_exported_address(module, name);
}

enum ruby_presence ruby_find_api(const struct module *module)
{
	const int *version = find(module, "ruby_api_version");
	bool is_whole = true;

	if (version == NULL)
		return RUBY_ABSENT;
	ruby.major = version[0];
	ruby.minor = version[1];
	if (!(ruby.major == 3 && ruby.minor >= 1 && ruby.minor <= 4) &&
	    !(ruby.major == 4 && ruby.minor == 0))
		return RUBY_UNKNOWN;
#define FIND(result, name, parameters) is_whole &= (ruby.name = find(module, #name)) != NULL;
	RUBY_FUNCTIONS(FIND)
	FIND(, rb_cRactor, )
	FIND(, rb_cThread, )
#undef FIND
#define FIND(result, name, parameters) ruby.name = find(module, #name);
	RUBY_OPTIONAL_FUNCTIONS(FIND)
#undef FIND
	ruby.module = is_whole ? module : NULL;
	return is_whole ? RUBY_FOUND : RUBY_UNKNOWN;
}

bool ruby_try(ruby_value (*work)(ruby_value), ruby_value argument)
{
	const ruby_value error_before = ruby.rb_errinfo();
	int has_raised = 0;

	(void)ruby.rb_protect(work, argument, &has_raised);
	if (has_raised)
		ruby.rb_set_errinfo(error_before);
	return !has_raised;
}

/* Whether most of the words from `table` on point into the function that the first one does. */
static bool is_table_of_labels(const uintptr_t *table, struct fde *fde)
{
	size_t inside = 0;

	if (!eh_frame_find(ruby.module, table[0], fde))
		return false;
	for (size_t i = 0; i < LEAST_LABELS; i++)
		inside += table[i] > fde->start && table[i] < fde->end;
	return inside > LEAST_LABELS * 9 / 10;
}

static bool find_loop_in(const uintptr_t *words, size_t count, struct fde *fde)
{
	for (size_t i = 0; i + LEAST_LABELS <= count; i++) {
		const uintptr_t distance = words[i + LEAST_LABELS - 1] - words[i];

		if (distance + LARGEST_LOOP_BYTES < 2 * LARGEST_LOOP_BYTES &&
		    module_code_at(ruby.module, words[i]) != NULL &&
		    is_table_of_labels(words + i, fde))
			return true;
	}
	return false;
}

/* The loop jumps through a table of its own labels, and no other function has one as long. */
bool ruby_find_loop(uintptr_t *start, uintptr_t *end)
{
	const struct module *module = ruby.module;
	struct fde fde;

	for (size_t i = module->segment_count; i-- > 0;) {
		const ElfW(Phdr) *segment = &module->segments[i];
		const uintptr_t first = ROUND_UP(module->bias + segment->p_vaddr, WORD_BYTES);

		if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_X)) != PF_R ||
		    segment->p_filesz < WORD_BYTES ||
		    !find_loop_in((const uintptr_t *)first, segment->p_filesz / WORD_BYTES - 1,
				  &fde))
			continue;
		*start = fde.start;
		*end = fde.end;
		return true;
	}
	return false;
}
