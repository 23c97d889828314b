#include "inject/seccomp.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#include "inject/x86/abi.h"
#include "ptrace/proc.h"
#include "util/xalloc.h"

#define MAX_STEPS 100000
#define ARGUMENT_AT(number) (offsetof(struct seccomp_data, args) + (number) * sizeof(uint64_t))

/* A 32-bit value, or -1 if it depends on an argument that we do not know. */
typedef int64_t bpf_value;
#define UNKNOWN ((bpf_value)-1)

struct bpf_machine {
	size_t pc;
	bpf_value a, x, memory[BPF_MEMWORDS];
};

/* One call through one filter. Where a branch is unknown, it follows both ways. */
struct filter_trial {
	const struct sock_filter *program;
	size_t length;
	const struct image_system_call *call;
	uint32_t architecture;
	size_t steps;
	unsigned verdicts; /* a bit for each that some way has reached */
};

static bpf_value load_data(const struct filter_trial *trial, uint32_t offset)
{
	const bool is_upper = offset % sizeof(uint64_t) != 0;

	if (offset == offsetof(struct seccomp_data, nr))
		return trial->call->number;
	if (offset == offsetof(struct seccomp_data, arch))
		return trial->architecture;
	if (trial->call->protection != 0 && ROUND_DOWN(offset, sizeof(uint64_t)) == ARGUMENT_AT(2))
		return is_upper ? 0 : trial->call->protection;
	if (strcmp(trial->call->name, "socketpair") == 0 &&
	    ROUND_DOWN(offset, sizeof(uint64_t)) == ARGUMENT_AT(0))
		return is_upper ? 0 : AF_UNIX;
	if (strcmp(trial->call->name, "clone") == 0 &&
	    ROUND_DOWN(offset, sizeof(uint64_t)) == ARGUMENT_AT(0))
		return is_upper ? 0
				: CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
					  CLONE_SYSVSEM | CLONE_VFORK | CLONE_UNTRACED;
	return UNKNOWN;
}

static bpf_value load(const struct filter_trial *trial, const struct bpf_machine *machine,
		      struct sock_filter step)
{
	switch (BPF_MODE(step.code)) {
	case BPF_ABS:
		return load_data(trial, step.k);
	case BPF_IMM:
		return step.k;
	case BPF_MEM:
		return machine->memory[step.k % BPF_MEMWORDS];
	default:
		return sizeof(struct seccomp_data);
	}
}

/* Filters only mask their arguments. Any other arithmetic gives an unknown value. */
static bpf_value compute(unsigned operation, bpf_value a, bpf_value b)
{
	if (operation == BPF_AND && (a == 0 || b == 0))
		return 0;
	if (a == UNKNOWN || b == UNKNOWN)
		return UNKNOWN;
	return operation == BPF_AND ? a & b : operation == BPF_OR ? a | b : UNKNOWN;
}

static bool holds(unsigned operation, bpf_value a, bpf_value b)
{
	if (operation == BPF_JSET)
		return (a & b) != 0;
	return operation == BPF_JEQ ? a == b : operation == BPF_JGT ? a > b : a >= b;
}

static enum seccomp_verdict verdict_of(bpf_value result, bool is_essential)
{
	const uint32_t action = (uint32_t)result & SECCOMP_RET_ACTION_FULL;

	if (result == UNKNOWN)
		return SECCOMP_UNCHECKED;
	if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
		return SECCOMP_ALLOWS;
	if (action == SECCOMP_RET_ERRNO || action == SECCOMP_RET_TRACE ||
	    action == SECCOMP_RET_USER_NOTIF)
		return is_essential ? SECCOMP_DENIES : SECCOMP_ALLOWS;
	return SECCOMP_KILLS;
}

static void run_filter(struct filter_trial *trial, struct bpf_machine machine);

static void jump(struct filter_trial *trial, struct bpf_machine *machine, struct sock_filter step)
{
	const bpf_value operand = BPF_SRC(step.code) == BPF_X ? machine->x : step.k;

	if (BPF_OP(step.code) == BPF_JA) {
		machine->pc += step.k;
	} else if (machine->a != UNKNOWN && operand != UNKNOWN) {
		machine->pc += holds(BPF_OP(step.code), machine->a, operand) ? step.jt : step.jf;
	} else {
		struct bpf_machine taken = *machine;

		taken.pc += step.jt;
		run_filter(trial, taken);
		machine->pc += step.jf;
	}
}

static void run_filter(struct filter_trial *trial, struct bpf_machine machine)
{
	while (machine.pc < trial->length && trial->steps++ < MAX_STEPS) {
		const struct sock_filter step = trial->program[machine.pc++];
		const unsigned class = BPF_CLASS(step.code);

		if (class == BPF_RET) {
			trial->verdicts |=
				1U << verdict_of(BPF_RVAL(step.code) == BPF_A ? machine.a : step.k,
						 trial->call->is_essential);
			return;
		}
		if (class == BPF_JMP)
			jump(trial, &machine, step);
		else if (class == BPF_LD || class == BPF_LDX)
			*(class == BPF_LD ? &machine.a : &machine.x) = load(trial, &machine, step);
		else if (class == BPF_ST || class == BPF_STX)
			machine.memory[step.k % BPF_MEMWORDS] =
				class == BPF_ST ? machine.a : machine.x;
		else if (class == BPF_ALU)
			machine.a = compute(BPF_OP(step.code), machine.a,
					    BPF_SRC(step.code) == BPF_X ? machine.x : step.k);
		else if (BPF_MISCOP(step.code) == BPF_TAX)
			machine.x = machine.a;
		else
			machine.a = machine.x;
	}
	trial->verdicts |= 1U << SECCOMP_UNCHECKED;
}

static enum seccomp_verdict try_call(struct filter_trial trial, struct error *err)
{
	run_filter(&trial, (struct bpf_machine){0});
	if (trial.verdicts == 1U << SECCOMP_ALLOWS)
		return SECCOMP_ALLOWS;
	if (trial.verdicts & (1U << SECCOMP_ALLOWS | 1U << SECCOMP_UNCHECKED)) {
		fail(err,
		     "its seccomp filter refuses some uses of %s, and may kill it; use --force to "
		     "take that risk",
		     trial.call->name);
		return SECCOMP_UNCHECKED;
	}
	const bool kills = trial.verdicts & 1U << SECCOMP_KILLS;

	fail(err,
	     "its seccomp filter %s the system call %s; allow that call, or start it with trapprof",
	     kills ? "would kill it for" : "denies", trial.call->name);
	return kills ? SECCOMP_KILLS : SECCOMP_DENIES;
}

static void keep_worse(enum seccomp_verdict *worst, struct error *err, enum seccomp_verdict verdict,
		       const struct error *why)
{
	if (verdict <= *worst)
		return;
	*worst = verdict;
	*err = *why;
}

/* Only root may read a filter, and only if it has none itself. */
static enum seccomp_verdict check_mode(pid_t tid, struct error *err)
{
	const long mode = proc_status_number(tid, "Seccomp");

	if (mode == SECCOMP_MODE_STRICT) {
		fail(err, "it is in seccomp's strict mode, which would kill it");
		return SECCOMP_KILLS;
	}
	fail(err, "its seccomp filter may kill it; use sudo to check, or --force");
	return mode == SECCOMP_MODE_FILTER ? SECCOMP_UNCHECKED : SECCOMP_ALLOWS;
}

static bool may_read_filters(void)
{
	return proc_status_number(getpid(), "Seccomp") == 0 &&
	       (proc_status_mask(getpid(), "CapEff") >> CAP_SYS_ADMIN & 1);
}

enum seccomp_verdict seccomp_check_running(pid_t pid, struct error *err)
{
	const enum seccomp_verdict verdict = check_mode(proc_living_thread(pid), err);

	return verdict == SECCOMP_UNCHECKED && may_read_filters() ? SECCOMP_ALLOWS : verdict;
}

enum seccomp_verdict seccomp_check(const struct stopped_process *process,
				   const struct image_system_call *calls, struct error *err)
{
	AUTO(memory_release)
	struct sock_filter *program = NEW_ARRAY(struct sock_filter, BPF_MAXINSNS);
	struct filter_trial trial = {.program = program,
				     .architecture = abi_audit_architecture(process->word_bytes)};
	enum seccomp_verdict worst = SECCOMP_ALLOWS;
	struct error why;

	for (size_t i = 0; i < process->thread_count && worst != SECCOMP_KILLS; i++) {
		const pid_t tid = process->threads[i].tid;
		size_t index = 0;

		for (long length;
		     (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, program)) > 0;
		     index++) {
			trial.length = (size_t)length;
			for (trial.call = calls; trial.call->name[0] != '\0'; trial.call++)
				keep_worse(&worst, err, try_call(trial, &why), &why);
		}
		if (errno != ENOENT)
			keep_worse(&worst, err, check_mode(tid, &why), &why);
	}
	return worst;
}
