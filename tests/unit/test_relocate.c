/*
 * Runs random functions before and after patching, under each engine. Registers, flags and memory
 * must come out the same, and a call must count once however often it loops. Built for both word
 * sizes; the instructions are those that mean the same in both.
 */
#include <string.h>
#include <sys/mman.h>

#include "arch/cpu.h"
#include "code_fixture.h"
#include "patch/install.h"
#include "patch/installed.h"
#include "patch/trap.h"

#define ROUNDS 3000
#define MAX_STEPS 24
#define FUNCTION_AT 16
#define ARITHMETIC_FLAGS 0x8d5
#define TRAP_FLAG 0x100
#define MAX_TRACE 4096

/* %esi bounds the loops, %edi and the first stack argument hold the helper, %ebp points to data. */
struct machine {
	uintptr_t ax, bx, cx, dx, si, di, bp, flags;
};

struct data {
	uintptr_t helper;
	uint32_t words[4];
};

#ifdef __x86_64__
#define R(name) "%r" #name
#define W "8"
#define ARGUMENTS "mov %rdi,%rax; mov %rsi,%rdx;"
#else
#define R(name) "%e" #name
#define W "4"
#define ARGUMENTS "mov 4(%esp),%eax; mov 8(%esp),%edx;"
#endif

struct counted_probe {
	struct probe probe;
	uintptr_t hits;
};

void run_machine(struct machine *machine, const void *function);
void count_and_resume(void);

/* clang-format off */
__asm__(".text\n"
	"run_machine:" ARGUMENTS
	"push " R(bx) "; push " R(bp) "; push " R(si) "; push " R(di) ";"
	"push " R(ax) "; push " R(dx) "; push 5*" W "(" R(ax) "); push 7*" W "(" R(ax) ");"
	"mov 1*" W "(" R(ax) ")," R(bx) "; mov 2*" W "(" R(ax) ")," R(cx) ";"
	"mov 3*" W "(" R(ax) ")," R(dx) "; mov 4*" W "(" R(ax) ")," R(si) ";"
	"mov 5*" W "(" R(ax) ")," R(di) "; mov 6*" W "(" R(ax) ")," R(bp) ";"
	"mov (" R(ax) ")," R(ax) "; popf; call *" W "(" R(sp) ");"
	"pushf; push $0; popf; xchg " R(ax) ",3*" W "(" R(sp) "); pop 7*" W "(" R(ax) ");"
	"mov " R(bx) ",1*" W "(" R(ax) "); mov " R(cx) ",2*" W "(" R(ax) ");"
	"mov " R(dx) ",3*" W "(" R(ax) "); mov " R(si) ",4*" W "(" R(ax) ");"
	"pop " R(dx) "; pop " R(dx) "; pop (" R(ax) ");"
	"pop " R(di) "; pop " R(si) "; pop " R(bp) "; pop " R(bx) "; ret\n"
	"count_and_resume:"
	"push " R(bx) "; mov 4*" W "(" R(ax) ")," R(bx) "; lea 1(" R(bx) ")," R(bx) ";"
	"mov " R(bx) ",4*" W "(" R(ax) "); pop " R(bx) ";"
	"mov " W "(" R(ax) ")," R(ax) "; xchg " R(ax) ",(" R(sp) "); ret\n");
/* clang-format on */
_Static_assert(offsetof(struct counted_probe, hits) == 4 * WORD_BYTES, "the assembly knows it");

enum operand_form {
	NO_OPERAND,
	AHEAD8,
	AHEAD32,
	BACK8,
	BACK32,
	HELPER32,
	DATA32
};

/* The operand comes after `bytes`, and then `immediate` random bytes. */
static const struct form {
	const char *bytes;
	enum operand_form operand;
	size_t immediate;
} forms[] = {
	{"\x01\xd8", NO_OPERAND, 0},     /* add %ebx,%eax */
	{"\x11\xca", NO_OPERAND, 0},     /* adc %ecx,%edx */
	{"\x39\xd3", NO_OPERAND, 0},     /* cmp %edx,%ebx */
	{"\xf5", NO_OPERAND, 0},         /* cmc */
	{"\x93", NO_OPERAND, 0},         /* xchg %eax,%ebx */
	{"\x90", NO_OPERAND, 0},         /* nop */
	{"\x50\x5a", NO_OPERAND, 0},     /* push %rax; pop %rdx */
	{"\x05", NO_OPERAND, 4},         /* add $n,%eax */
	{"\x83\xeb", NO_OPERAND, 1},     /* sub $n,%ebx */
	{"\x01\x45\x08", NO_OPERAND, 0}, /* add %eax,8(%rbp) */
	{"\x03\x1d", DATA32, 0},         /* add data,%ebx */
	{"\x8d\x15", DATA32, 0},         /* lea data,%edx */
	{"\x80\x05", DATA32, 1},         /* addb $n,data */
	{"\x66\x81\x2d", DATA32, 2},     /* subw $n,data */
	{"\xf0\x81\x05", DATA32, 4},     /* lock addl $n,data */
	{"\x66\x0f\x6e\x05", DATA32, 0}, /* movd data,%xmm0 */
	{"\xeb", AHEAD8, 0},             /* jmp */
	{"\xe9", AHEAD32, 0},            /* jmp */
	{"\x72", AHEAD8, 0},             /* jb */
	{"\x3e\x7f", AHEAD8, 0},         /* jg, with a hint */
	{"\x0f\x88", AHEAD32, 0},        /* js */
	{"\xe3", AHEAD8, 0},             /* jrcxz */
	{"\xe2", AHEAD8, 0},             /* loop */
	{"\xe1", AHEAD8, 0},             /* loope */
	{"\xff\xce\x7f", BACK8, 0},      /* dec %esi; jg */
	{"\xff\xce\x0f\x8f", BACK32, 0}, /* dec %esi; jg */
	{"\xe8", HELPER32, 0},           /* call */
	{"\xff\xd7", NO_OPERAND, 0},     /* call *%rdi */
	{IS_64_BIT ? "\xff\x54\x24\x08" : "\xff\x54\x24\x04", NO_OPERAND, 0}, /* call *W(%rsp) */
	{"\x57\xff\x14\x24\x5f", NO_OPERAND, 0}, /* push %rdi; call *(%rsp); pop %rdi */
	{"\xff\x15", DATA32, 0},                 /* call *data */
};

/* add (%rsp),%eax; ret: a wrong return address shows in the result. */
static const uint8_t helper[] = {0x03, 0x04, 0x24, 0xc3};

static uint8_t *page;
static struct data *data;
static uint64_t seed;
static struct fixture fixture;
static struct counted_probe counted;

static struct trace {
	struct {
		uintptr_t pc, sp;
	} steps[MAX_TRACE];
	size_t count;
} before, after, *tracing;

static uint32_t draw(size_t bound)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)((seed >> 33) % bound);
}

static size_t operand_bytes(const struct form *form)
{
	if (form->operand == NO_OPERAND)
		return 0;
	return form->operand == AHEAD8 || form->operand == BACK8 ? 1 : sizeof(int32_t);
}

static uintptr_t draw_target(const struct form *form, uint8_t *const *starts, size_t step,
			     size_t count)
{
	const size_t near = 8; /* so many steps are within a short branch's reach */

	switch (form->operand) {
	case AHEAD8:
	case AHEAD32:
		return (uintptr_t)starts[step + 1 + draw(MIN_OF(near, count - step))];
	case BACK8:
	case BACK32:
		return (uintptr_t)starts[step - draw(MIN_OF(near, step) + 1)];
	case DATA32:
		return form->bytes[0] == '\xff' ? (uintptr_t)&data->helper
						: (uintptr_t)&data->words[draw(4)];
	default:
		return (uintptr_t)page;
	}
}

static void write_function(void)
{
	const size_t count = 1 + draw(draw(2) ? 4 : MAX_STEPS);
	const struct form *chosen[MAX_STEPS];
	uint8_t *starts[MAX_STEPS + 1] = {page + FUNCTION_AT};

	ck_assert_int_eq(mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	memset(page, 0x90, PAGE_BYTES);
	memcpy(page, helper, sizeof(helper));
	if (draw(4) == 0)
		starts[0] = mempcpy(starts[0], "\xf3\x0f\x1e\xfa", ENDBR_BYTES);
	for (size_t i = 0; i < count; i++) {
		chosen[i] = &forms[draw(COUNT_OF(forms))];
		starts[i + 1] = starts[i] + strlen(chosen[i]->bytes) + operand_bytes(chosen[i]) +
				chosen[i]->immediate;
	}
	for (size_t i = 0; i < count; i++) {
		const bool is_absolute = !IS_64_BIT && chosen[i]->operand == DATA32;
		const uintptr_t operand = draw_target(chosen[i], starts, i, count) -
					  (is_absolute ? 0 : (uintptr_t)starts[i + 1]);
		uint8_t *at = mempcpy(starts[i], chosen[i]->bytes, strlen(chosen[i]->bytes));

		for (at = mempcpy(at, &operand, operand_bytes(chosen[i])); at < starts[i + 1]; at++)
			*at = (uint8_t)draw(256);
	}
	*starts[count] = 0xc3;
	fixture.functions[0] = (struct extent){(uintptr_t)page, (uintptr_t)page + sizeof(helper)};
	fixture.functions[1] =
		(struct extent){(uintptr_t)page + FUNCTION_AT, (uintptr_t)starts[count] + 1};
	fixture.function_count = 2;
}

static void count_trap(struct probe *probe, ucontext_t *context)
{
	(void)context;
	CONTAINER_OF(probe, struct counted_probe, probe)->hits++;
}

static void on_sigtrap(int number, siginfo_t *info, void *context)
{
	uintptr_t pc = (uintptr_t)*context_register(context, CPU_PC);
	size_t pushed = 0;

	(void)number;
	if (trap_handle(info, context))
		return;
	if (tracing == NULL || tracing->count == MAX_TRACE)
		abort();
	probe_original_pc(&pc, &pushed);
	if (!extent_holds(fixture.functions[1], pc))
		return;
	tracing->steps[tracing->count].pc = pc;
	tracing->steps[tracing->count++].sp =
		(uintptr_t)*context_register(context, CPU_SP) + pushed;
}

static struct probe_request patch(enum engine_choice choice)
{
	static uint8_t original[PAGE_BYTES];
	struct probe_request request = {
		.address = fixture.functions[1].start, .choice = choice, .probe = &counted.probe};

	counted =
		(struct counted_probe){.probe = {.entry = count_and_resume, .on_trap = count_trap}};
	fixture_begin(&fixture, (struct extent){(uintptr_t)page, (uintptr_t)data},
		      memcpy(original, page, PAGE_BYTES));
	const struct function function = fixture_function(&fixture, 1);

	plan_probe(&fixture.plan, &request, &function);
	plan_finish(&fixture.plan);
	install_plan(&fixture.plan);
	arena_deinit(&fixture.arena);
	return request;
}

struct outcome {
	struct machine machine;
	struct data data;
};

NOINLINE static void run(struct outcome *outcome, const struct machine *start, struct trace *trace)
{
	outcome->machine = *start;
	*data = (struct data){.helper = (uintptr_t)page};
	tracing = trace;
	if (trace != NULL) {
		trace->count = 0;
		outcome->machine.flags |= TRAP_FLAG;
	}
	run_machine(&outcome->machine, page + FUNCTION_AT);
	outcome->machine.flags &= ARITHMETIC_FLAGS;
	outcome->data = *data;
}

/* An unwinder that lands in a stub must be shown a state that the original code passes through. */
static bool is_trace_explained(void)
{
	for (size_t i = 0; i < after.count; i++) {
		bool is_found = false;

		for (size_t j = 0; j < before.count; j++)
			is_found |= before.steps[j].pc == after.steps[i].pc &&
				    before.steps[j].sp == after.steps[i].sp;
		if (!is_found)
			return false;
	}
	return after.count > 0;
}

static bool try_one(enum engine_choice choice, int round)
{
	const bool steps = choice == ENGINE_JUMP && round % 4 == 0;
	const struct machine start = {draw(UINT32_MAX), draw(UINT32_MAX),
				      draw(3),          draw(UINT32_MAX),
				      draw(4),          (uintptr_t)page,
				      (uintptr_t)data,  draw(UINT32_MAX) & ARITHMETIC_FLAGS};
	struct outcome expected, found;

	write_function();
	run(&expected, &start, steps ? &before : NULL);
	const struct probe_request request = patch(choice);

	for (uintptr_t calls = 1; request.engine != PATCH_ENGINE_NONE && calls <= 2; calls++) {
		run(&found, &start, steps ? &after : NULL);
		if (memcmp(&expected, &found, sizeof(found)) != 0)
			ck_abort_msg("round %d: the state differs", round);
		if (request.counts_loops ? counted.hits < calls : counted.hits != calls)
			ck_abort_msg("round %d: %zu hits", round, (size_t)counted.hits);
		if (steps && !is_trace_explained())
			ck_abort_msg("round %d: a stub stands for the wrong place", round);
	}
	ck_assert(!request.counts_loops || choice == ENGINE_JUMP);
	installed_forget_range((uintptr_t)page, (uintptr_t)page + PAGE_BYTES);
	return request.engine != PATCH_ENGINE_NONE;
}

START_TEST(patched_code_does_what_the_original_does)
{
	const struct sigaction action = {.sa_sigaction = on_sigtrap,
					 .sa_flags = SA_SIGINFO | SA_NODEFER};
	const enum engine_choice choice = (enum engine_choice)_i;
	int patched = 0;

	page = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	ck_assert_ptr_ne(page, MAP_FAILED);
	data = (struct data *)(void *)(page + PAGE_BYTES);
	seed = 1 + choice;
	sigaction(SIGTRAP, &action, NULL);
	for (int round = 0; round < ROUNDS; round++)
		patched += try_one(choice, round);
	ck_assert_int_ge(patched,
			 choice == ENGINE_AUTO || choice == ENGINE_TRAP ? ROUNDS : ROUNDS * 2 / 3);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("relocate");

	tcase_add_loop_test(tests, patched_code_does_what_the_original_does, ENGINE_AUTO,
			    ENGINE_LEAPFROG + 1);
	return run_case("relocate", tests);
}
