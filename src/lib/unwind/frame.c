#include "unwind/frame.h"

#include "os/vm.h"
#include "unwind/inferred_rules.h"
#include "unwind/x86/code_bytes.h"

#include "base/hit_path.h"

#define ENTRY_CODE_BYTES 64

static bool find_starting_at(const struct module *module, uintptr_t pc, struct fde *fde)
{
	return eh_frame_find(module, pc, fde) && fde->start == pc;
}

/* makecontext and its kin end a stack with a return address that no call pushed. */
static bool was_planted(const struct frame *frame, uintptr_t pc, bool described)
{
	struct fde next;

	return (!described ||
		(frame->fde.end == pc && find_starting_at(frame->module, pc, &next))) &&
	       !call_precedes(pc);
}

/* It has no caller, and often no rules to say so. The loader's runs the first constructors. */
static bool is_entry_code(const struct module *module, uintptr_t pc)
{
	/* i386's makecontext ends a fiber in such code too. */
	if (!module->is_executable)
		return module->is_libc ? WORD_BYTES == 4 : module->is_loader;
	const ElfW(Ehdr) *header = (const void *)ROUND_DOWN(module->start, PAGE_BYTES);

	return vm_is_readable((uintptr_t)header) && header->e_ident[EI_MAG0] == ELFMAG0 &&
	       pc - (module->bias + header->e_entry) <= ENTRY_CODE_BYTES;
}

static enum frame_kind classify(uintptr_t pc, bool is_exact, struct frame *frame)
{
	/* Some signal trampolines' rules start at the very address that the handler returns to. */
	const bool starts_trampoline = frame->module != NULL &&
				       find_starting_at(frame->module, pc, &frame->fde) &&
				       frame->fde.is_signal_frame;
	const uintptr_t inside = is_exact || starts_trampoline ? pc : pc - 1;

	if (frame->module == NULL)
		return is_exact || (vm_is_readable(inside) &&
				    (call_precedes(pc) || resumes_jvm_interpreter(pc)))
			       ? FRAME_UNDESCRIBED
			       : FRAME_NOT_CODE;
	const bool described = eh_frame_find(frame->module, inside, &frame->fde);

	if (inside != pc && (described || vm_is_readable(inside)) &&
	    was_planted(frame, pc, described)) {
		frame->follows_call = false;
		return FRAME_OUTERMOST;
	}
	if (!described && !is_exact && is_entry_code(frame->module, pc))
		return FRAME_OUTERMOST;
	if (!described)
		frame->fde = (struct fde){0};
	if (described ? !cfi_row_at(&frame->fde, inside, &frame->row)
		      : !inferred_rules_find(frame->module, inside, &frame->row))
		return FRAME_UNDESCRIBED;
	if (frame->fde.is_signal_frame)
		frame->follows_call = false;
	return frame->row.saved[CPU_PC].kind == CFI_UNDEFINED ? FRAME_OUTERMOST : FRAME_DESCRIBED;
}

void frame_describe(uintptr_t pc, bool is_exact, struct frame *frame)
{
	frame->module = module_at(is_exact ? pc : pc - 1);
	frame->follows_call = !is_exact;
	frame->kind = classify(pc, is_exact, frame);
}
