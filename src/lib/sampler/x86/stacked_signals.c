#include "sampler/x86/stacked_signals.h"

#include "arch/cpu.h"
#include "os/sigmask.h"

#include "base/hit_path.h"

static uintptr_t register_of(ucontext_t *context, enum cpu_register which)
{
	return (uintptr_t)*context_register(context, which);
}

/* If the registers are those that the kernel gives a handler, its context and its signal. */
static uintptr_t handlers_context(ucontext_t *context, uintptr_t *signal)
{
	const uintptr_t arguments = register_of(context, CPU_SP) + WORD_BYTES;

#ifdef __x86_64__
	*signal = register_of(context, CPU_DI);
	return register_of(context, CPU_AX) == 0 && register_of(context, CPU_DX) == arguments
		       ? arguments
		       : 0;
#else
	const uintptr_t info = register_of(context, CPU_DX);
	const uintptr_t given = register_of(context, CPU_CX);

	*signal = register_of(context, CPU_AX);
	/* Without SA_SIGINFO, the registers alone follow the signal's number. */
	if (info == 0 && given == 0)
		return arguments + WORD_BYTES - offsetof(ucontext_t, uc_mcontext);
	return info == arguments + 3 * WORD_BYTES && given == info + sizeof(siginfo_t) ? given : 0;
#endif
}

static bool is_handler_of(uintptr_t signal, uintptr_t pc)
{
	struct kernel_action action = {0};

	if (signal == 0 || signal > LAST_SIGNAL)
		return false;
	kernel_sigaction((int)signal, NULL, &action);
	return (uintptr_t)action.handler.with_info == pc;
}

ucontext_t *context_beneath_handlers(ucontext_t *context)
{
	for (int depth = 0; depth < LAST_SIGNAL; depth++) {
		uintptr_t signal = 0;
		const uintptr_t beneath = handlers_context(context, &signal);

		if (beneath == 0 || !is_handler_of(signal, register_of(context, CPU_PC)))
			break;
		context = (ucontext_t *)beneath;
	}
	return context;
}
