#include "patch/x86/decode.h"

#include <capstone.h>
#include <stdlib.h>

#include "arch/cpu.h"
#include "patch/x86/errata.h"
#include "patch/x86/shape.h"

/*
 * Capstone's core names every architecture. Defining those names here keeps the linker from taking
 * the others out of the archive, whose relocations would cost 2 ms in each exec. Capstone 5 has
 * more of them than capstone 4; spare definitions do no harm.
 */
#define LEAVE_OUT(architecture)                                                                    \
	cs_err architecture##_global_init(void) __attribute__((alias("no_architecture")));         \
	cs_err architecture##_option(void) __attribute__((alias("no_architecture")))

static cs_err no_architecture(void)
{
	return CS_ERR_ARCH;
}

LEAVE_OUT(AArch64);
LEAVE_OUT(ARM);
LEAVE_OUT(BPF);
LEAVE_OUT(EVM);
LEAVE_OUT(M680X);
LEAVE_OUT(M68K);
LEAVE_OUT(MOS65XX);
LEAVE_OUT(Mips);
LEAVE_OUT(PPC);
LEAVE_OUT(RISCV);
LEAVE_OUT(SH);
LEAVE_OUT(Sparc);
LEAVE_OUT(SystemZ);
LEAVE_OUT(TMS320C64x);
LEAVE_OUT(TRICORE);
LEAVE_OUT(WASM);
LEAVE_OUT(XCore);

#define CACHE_SLOTS 4096
/* Most starts meet few shapes, and each page of the cache that is touched costs two faults. */
#define CACHE_FIRST_SLOTS (PAGE_BYTES / sizeof(struct sizing))

/* What capstone said of one shape. */
struct sizing {
	uint64_t shape : 8 * SHAPE_MAX_BYTES;
	uint64_t size : 4; /* 0 if it is no instruction */
	uint64_t is_nop : 1;
};

static csh handle;
static cs_detail detail;
static cs_insn last = {.detail = &detail};

/* Capstone always prints the instruction. Nobody reads that, and it is half of the time. */
static int print_nothing(char *text, size_t size, const char *format, va_list arguments)
{
	(void)format;
	(void)arguments;
	if (size > 0)
		text[0] = '\0';
	return 0;
}

static bool open_capstone(void)
{
	/* In the library these four are our own, not the program's. */
	const cs_opt_mem memory = {malloc, calloc, realloc, free, print_nothing};

	return cs_option(0, CS_OPT_MEM, (size_t)&memory) == CS_ERR_OK &&
	       cs_open(CS_ARCH_X86, IS_64_BIT ? CS_MODE_64 : CS_MODE_32, &handle) == CS_ERR_OK;
}

static bool run_capstone(const uint8_t *bytes, size_t available, cs_opt_value with_detail)
{
	uint64_t address = 0;

	if (handle == 0 && !open_capstone())
		return false;
	available = MIN_OF(available, INSN_MAX_BYTES);
	last.detail = with_detail == CS_OPT_ON ? &detail : NULL;
	cs_option(handle, CS_OPT_DETAIL, with_detail);
	return cs_disasm_iter(handle, &bytes, &available, &address, &last);
}

bool decode_is_endbr(const uint8_t *bytes, size_t available)
{
	return available >= ENDBR_BYTES && bytes[0] == 0xf3 && bytes[1] == 0x0f &&
	       bytes[2] == 0x1e && (bytes[3] & 0xfe) == 0xfa;
}

static struct sizing size_by_capstone(const uint8_t *bytes, size_t available)
{
	if (!run_capstone(bytes, available, CS_OPT_OFF))
		return (struct sizing){0};
	return (struct sizing){.size = errata_true_size(bytes, available, last.size) & 0xfU,
			       .is_nop = last.id == X86_INS_NOP};
}

static struct sizing size_up(const uint8_t *bytes, size_t available)
{
	static struct sizing size_cache[CACHE_SLOTS];
	static size_t misses;
	const size_t mask = (misses < CACHE_FIRST_SLOTS ? CACHE_FIRST_SLOTS : CACHE_SLOTS) - 1;
	const size_t length = available >= INSN_MAX_BYTES ? shape_bytes(bytes, available) : 0;
	uint64_t shape;

	if (length == 0)
		return size_by_capstone(bytes, available);
	__builtin_memcpy(&shape, bytes, sizeof(shape));
	shape &= UINT64_MAX >> (64 - 8 * length);
	struct sizing *slot = &size_cache[shape * 0x9e3779b97f4a7c15U >> 48 & mask];

	if (slot->size == 0 || slot->shape != shape) {
		misses++;
		*slot = size_by_capstone(bytes, available);
		slot->shape = shape & UINT64_MAX >> (64 - 8 * SHAPE_MAX_BYTES);
	}
	return *slot;
}

size_t decode_size(const uint8_t *bytes, size_t available)
{
	return size_up(bytes, available).size;
}

static bool has_prefix(const uint8_t *bytes, const struct insn *insn, uint8_t prefix)
{
	for (size_t i = 0; i < insn->opcode_at; i++)
		if (bytes[i] == prefix)
			return true;
	return false;
}

static enum insn_kind kind_of_group_five(uint8_t modrm)
{
	switch (modrm >> 3 & 7) {
	case 2:
		return INSN_INDIRECT_CALL;
	case 4:
		return INSN_INDIRECT_JUMP;
	case 3:
	case 5:
		return INSN_UNMOVABLE;
	default:
		return INSN_OTHER;
	}
}

static enum insn_kind kind_of_two_bytes(uint8_t second)
{
	if ((second & 0xf0) == 0x80)
		return INSN_BRANCH;
	if (second == 0x05)
		return INSN_SYSTEM_CALL;
	return second == 0x34 /* sysenter */ ? INSN_UNMOVABLE : INSN_OTHER;
}

static enum insn_kind kind_of(const uint8_t *opcode)
{
	switch (opcode[0]) {
	case 0x70 ... 0x7f:
		return INSN_BRANCH;
	case 0xe0 ... 0xe3:
		return INSN_COUNTED;
	case 0xe8:
		return INSN_CALL;
	case 0xe9:
	case 0xeb:
		return INSN_JUMP;
	case 0xc2:
	case 0xc3:
		return INSN_RETURN;
	case 0xcc:
		return INSN_BREAKPOINT;
	case 0xcd:
		return opcode[1] == 0x80 ? INSN_SYSTEM_CALL : INSN_UNMOVABLE;
	case 0xc7:
		return opcode[1] == 0xf8 /* xbegin */ ? INSN_UNMOVABLE : INSN_OTHER;
	case 0x9a: /* far call, returns and jump; into, iret, int1 */
	case 0xca:
	case 0xcb:
	case 0xce:
	case 0xcf:
	case 0xea:
	case 0xf1:
		return INSN_UNMOVABLE;
	case 0x0f:
		return kind_of_two_bytes(opcode[1]);
	case 0xff:
		return kind_of_group_five(opcode[1]);
	default:
		return INSN_OTHER;
	}
}

/* Assemblers pad i386 code with `lea 0(%esi),%esi` and `mov %esi,%esi` as well. */
static bool is_i386_filler(const uint8_t *bytes, const struct insn *insn)
{
	const uint8_t *opcode = bytes + insn->opcode_at;
	const uint8_t *end = bytes + insn->size;

	if (end - opcode < 2 || IS_64_BIT)
		return false;
	if (opcode[0] == 0x89)
		return opcode[1] == 0xf6;
	const bool has_index_byte = (opcode[1] & 7) == 4;
	const uint8_t *offset = opcode + 2 + has_index_byte;

	if (opcode[0] != 0x8d || offset >= end)
		return false;
	const int destination = opcode[1] >> 3 & 7;

	if (has_index_byte ? opcode[2] != (0x20 | destination) : (opcode[1] & 7) != destination)
		return false;
	while (offset < end && *offset == 0)
		offset++;
	return offset == end;
}

static void find_branch_target(const uint8_t *bytes, struct insn *insn)
{
	const uint8_t at = (uint8_t)(insn->opcode_at + (bytes[insn->opcode_at] == 0x0f ? 2 : 1));
	const size_t width = (size_t)(insn->size - at);

	if (width != 1 && width != sizeof(int32_t)) {
		insn->kind = INSN_UNMOVABLE;
		return;
	}
	insn->relative_at = at;
	insn->target = insn_end(insn) +
		       (width == 1 ? distance8_at(bytes + at) : distance32_at(bytes + at));
}

static bool may_have_relative_operand(const uint8_t *bytes, const struct insn *insn)
{
	for (size_t at = insn->opcode_at + 1U; at + sizeof(int32_t) < insn->size; at++)
		if (modrm_is_relative(bytes[at]))
			return true;
	return false;
}

static void find_relative_operand(const uint8_t *bytes, struct insn *insn)
{
	if (!run_capstone(bytes, insn->size, CS_OPT_ON)) {
		insn->kind = INSN_UNMOVABLE;
		return;
	}
	const size_t modrm_at = detail.x86.encoding.modrm_offset;

	if (!modrm_is_relative(detail.x86.modrm))
		return;
	if (modrm_at + sizeof(int32_t) >= insn->size || bytes[modrm_at] != detail.x86.modrm ||
	    has_prefix(bytes, insn, 0x67)) {
		insn->kind = INSN_UNMOVABLE;
		return;
	}
	insn->relative_at = (uint8_t)(modrm_at + 1);
	insn->target = insn_end(insn) + distance32_at(bytes + insn->relative_at);
}

/* Processors disagree on what an operand-size prefix does to a transfer, unless REX.W follows. */
static bool is_narrow_transfer(const uint8_t *bytes, const struct insn *insn)
{
	return (insn_is_direct_jump(insn) || insn_is_call(insn)) && has_prefix(bytes, insn, 0x66) &&
	       (bytes[insn->opcode_at - 1] & 0xf8) != 0x48;
}

bool decode(const uint8_t *bytes, size_t available, uintptr_t address, struct insn *insn)
{
	const struct sizing known = size_up(bytes, available);

	*insn = (struct insn){.address = address,
			      .size = known.size,
			      .opcode_at = (uint8_t)shape_prefix_bytes(bytes, known.size)};
	if (insn->opcode_at == insn->size)
		return false;
	insn->kind = kind_of(bytes + insn->opcode_at);
	if (known.is_nop || is_i386_filler(bytes, insn))
		insn->kind = INSN_NOP;
	else if (is_narrow_transfer(bytes, insn))
		insn->kind = INSN_UNMOVABLE;
	else if (insn_is_direct_jump(insn) || insn->kind == INSN_CALL)
		find_branch_target(bytes, insn);
	else if (may_have_relative_operand(bytes, insn))
		find_relative_operand(bytes, insn);
	return true;
}

static bool last_may_fault(void)
{
	/* Beyond these, an instruction may be unknown to the processor or raise an exception. */
	static const x86_insn harmless[] = {
		X86_INS_ADD, X86_INS_AND,    X86_INS_CMP,   X86_INS_DEC,    X86_INS_IMUL,
		X86_INS_INC, X86_INS_MOV,    X86_INS_MOVSX, X86_INS_MOVSXD, X86_INS_MOVZX,
		X86_INS_OR,  X86_INS_MOVABS, X86_INS_PUSH,  X86_INS_SHL,    X86_INS_SHR,
		X86_INS_SUB, X86_INS_TEST,   X86_INS_XOR,
	};
	bool is_harmless = false;

	if (last.id == X86_INS_LEA || last.id == X86_INS_NOP ||
	    cs_insn_group(handle, &last, CS_GRP_BRANCH_RELATIVE))
		return false;
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		is_harmless |= last.id == harmless[i];
	for (size_t i = 0; i < detail.x86.op_count; i++) {
		const cs_x86_op *operand = &detail.x86.operands[i];

		if (operand->type == X86_OP_MEM)
			is_harmless &=
				operand->mem.index == X86_REG_INVALID &&
				(operand->mem.base == (IS_64_BIT ? X86_REG_RSP : X86_REG_ESP) ||
				 (operand->mem.base == X86_REG_RIP &&
				  operand->access == CS_AC_READ));
	}
	return !is_harmless;
}

static bool last_writes_ax(void)
{
	cs_regs read, written;
	uint8_t read_count, written_count;

	if (cs_regs_access(handle, &last, read, &read_count, written, &written_count) != CS_ERR_OK)
		return true;
	for (size_t i = 0; i < written_count; i++)
		if (written[i] == X86_REG_RAX || written[i] == X86_REG_EAX ||
		    written[i] == X86_REG_AX || written[i] == X86_REG_AL ||
		    written[i] == X86_REG_AH)
			return true;
	return false;
}

struct insn_effects decode_effects(const uint8_t *bytes, size_t available)
{
	if (!run_capstone(bytes, available, CS_OPT_ON))
		return (struct insn_effects){.may_fault = true, .writes_ax = true};
	return (struct insn_effects){.may_fault = last_may_fault(), .writes_ax = last_writes_ax()};
}
