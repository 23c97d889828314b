#include "patch/x86/relocate.h"

#include "patch/x86/encoding.h"

#define STUB_ALIGNMENT 16
#define REX_W 0x48
#define MODRM_REG_MASK 0x38
#define MODRM_JUMP 0x20

static uintptr_t here(const struct emitter *emitter)
{
	return (uintptr_t)emitter->stubs + emitter->size;
}

static void put_bytes(struct emitter *emitter, const void *bytes, size_t size)
{
	for (size_t i = 0; emitter->stubs != NULL && i < size; i++)
		emitter->stubs[emitter->size + i] = ((const uint8_t *)bytes)[i];
	emitter->size += size;
}

#define PUT(emitter, ...)                                                                          \
	put_bytes(emitter, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_word(struct emitter *emitter, uintptr_t word)
{
	put_bytes(emitter, &word, sizeof(word));
}

static void put_32(struct emitter *emitter, uint32_t value)
{
	put_bytes(emitter, &value, sizeof(value));
}

/* `after` more bytes of the instruction follow the distance. */
static void put_distance(struct emitter *emitter, uintptr_t target, size_t after)
{
	const intptr_t distance = (intptr_t)(target - (here(emitter) + sizeof(int32_t) + after));

	emitter->is_out_of_reach |= distance != (int32_t)distance;
	put_32(emitter, (uint32_t)distance);
}

static void put_jump(struct emitter *emitter, uintptr_t target)
{
	PUT(emitter, 0xe9);
	put_distance(emitter, target, 0);
}

static void map_pc(struct emitter *emitter, uintptr_t original, size_t pushed)
{
	if (emitter->pc_map != NULL)
		emitter->pc_map[emitter->pc_map_count] =
			(struct pc_map_entry){.original = original,
					      .offset = (uint32_t)emitter->size,
					      .pushed = (uint32_t)pushed};
	emitter->pc_map_count++;
}

/* Changes no flag and no register. `pushed` bytes are on the stack already. */
static void put_push(struct emitter *emitter, uintptr_t word, uintptr_t original, size_t pushed)
{
	if (IS_64_BIT)
		PUT(emitter, 0xff, 0x35, 2, 0, 0, 0); /* push 2(%rip) */
	else
		PUT(emitter, 0x68);
	if (IS_64_BIT) {
		map_pc(emitter, original, pushed + WORD_BYTES);
		PUT(emitter, 0xeb, WORD_BYTES); /* over the word */
	}
	put_word(emitter, word);
	if (!IS_64_BIT)
		map_pc(emitter, original, pushed + WORD_BYTES);
}

/* Copies an instruction from its byte `from` on, with its RIP-relative operand corrected. */
static void put_copy(struct emitter *emitter, const struct insn *insn, const uint8_t *bytes,
		     size_t from)
{
	if (insn->relative_at == 0) {
		put_bytes(emitter, bytes + from, insn->size - from);
		return;
	}
	const size_t rest = insn->relative_at + sizeof(int32_t);

	put_bytes(emitter, bytes + from, insn->relative_at - from);
	put_distance(emitter, insn->target, insn->size - rest);
	put_bytes(emitter, bytes + rest, insn->size - rest);
}

/* The original return address is pushed, so that unwinding and get_pc_thunk see no stub. */
static void put_indirect_call(struct emitter *emitter, const struct insn *insn,
			      const uint8_t *bytes)
{
	const size_t modrm_at = insn->opcode_at + 1U;
	const uint8_t *modrm = bytes + modrm_at;

	put_push(emitter, insn_end(insn), insn->address, 0);
	put_bytes(emitter, bytes, modrm_at);
	if (encoding_uses_stack_pointer(insn, bytes)) {
		PUT(emitter, 0x84 | MODRM_JUMP, modrm[1]);
		put_32(emitter, (uint32_t)encoding_stack_offset(modrm) + (uint32_t)WORD_BYTES);
	} else {
		PUT(emitter, (uint8_t)((modrm[0] & ~MODRM_REG_MASK) | MODRM_JUMP));
		put_copy(emitter, insn, bytes, modrm_at + 1);
	}
}

uintptr_t relocate_target(const uint8_t *stubs, const struct patch *patch,
			  const struct moved_insn *moved)
{
	const struct moved_insn *inside = displaced_insn_at(&patch->displaced, moved->insn.target);

	if (moved->skips != NULL && moved->skips->kind != PATCH_NONE)
		return relocate_resume(stubs, moved->skips);
	if (inside != NULL && inside != patch->displaced.insns)
		return (uintptr_t)stubs + inside->offset;
	return moved->insn.target;
}

static void put_moved(struct emitter *emitter, const struct patch *patch,
		      const struct moved_insn *moved)
{
	const struct insn *insn = &moved->insn;
	const uintptr_t target = relocate_target(emitter->stubs, patch, moved);
	size_t available;
	const uint8_t *bytes = code_bytes(emitter->code, insn->address, &available);

	switch (insn->kind) {
	case INSN_JUMP:
		put_jump(emitter, target);
		break;
	case INSN_BRANCH:
		PUT(emitter, 0x0f, (uint8_t)(0x80 | (bytes[insn->relative_at - 1] & 0x0f)));
		put_distance(emitter, target, 0);
		break;
	case INSN_COUNTED:
		put_bytes(emitter, bytes, insn->relative_at);
		PUT(emitter, 2, 0xeb, JUMP_BYTES); /* taken: to the long jump; else over it */
		put_jump(emitter, target);
		break;
	case INSN_CALL:
		put_push(emitter, insn_end(insn), insn->address, 0);
		put_jump(emitter, target);
		break;
	case INSN_INDIRECT_CALL:
		put_indirect_call(emitter, insn, bytes);
		break;
	case INSN_NOP:
		break;
	default:
		put_copy(emitter, insn, bytes, 0);
	}
}

static void put_call_to_diverter(struct emitter *emitter, const struct patch *patch,
				 const struct insn *insn)
{
	if (IS_64_BIT)
		PUT(emitter, REX_W);
	PUT(emitter, 0x8d, 0x64, 0x24, (uint8_t)-RED_ZONE_BYTES); /* lea -128(%rsp),%rsp */
	map_pc(emitter, insn->address, RED_ZONE_BYTES);
	put_push(emitter, insn_end(insn), insn->address, RED_ZONE_BYTES);
	if (IS_64_BIT) {
		PUT(emitter, REX_W, 0xb9); /* a system call may change %rcx */
		put_word(emitter, (uintptr_t)patch->diverter);
		PUT(emitter, 0xff, 0xd1); /* call *%rcx */
	} else {
		PUT(emitter, 0xe8);
		put_distance(emitter, (uintptr_t)patch->diverter, 0);
	}
	map_pc(emitter, insn->address, 0);
}

static void put_system_call(struct emitter *emitter, const struct patch *patch,
			    const struct moved_insn *moved)
{
	const struct insn *insn = &moved->insn;
	/* Where the jump has left the instruction whole, it runs in its own place. */
	const bool is_intact = insn->address >= patch->displaced.span.start + JUMP_BYTES;
	struct emitter trial = {.code = emitter->code};

	put_call_to_diverter(emitter, patch, insn);
	put_jump(emitter, is_intact ? insn->address : here(emitter) + 2 * (size_t)JUMP_BYTES);
	if (is_intact)
		return;
	put_moved(&trial, patch, moved);
	put_jump(emitter, here(emitter) + JUMP_BYTES + trial.size);
	put_moved(emitter, patch, moved);
}

/* Falls through while bypassed. Returns the offset of its branch's distance, which is still 0. */
static size_t put_bypass_test(struct emitter *emitter, const struct patch *patch)
{
	map_pc(emitter, patch->displaced.span.start, 0);
	PUT(emitter, REX_W | 1, 0xbb); /* mov $bypass,%r11 */
	put_word(emitter, (uintptr_t)patch->request->bypass);
	PUT(emitter, 0x41, 0x80, 0x3b, 0); /* cmpb $0,(%r11) */
	PUT(emitter, 0x0f, 0x84);          /* je */
	put_32(emitter, 0);
	return emitter->size - sizeof(int32_t);
}

static void aim_here(const struct emitter *emitter, size_t distance_at)
{
	struct emitter earlier = {.stubs = emitter->stubs, .size = distance_at};

	put_distance(&earlier, here(emitter), 0);
}

static void put_entry(struct emitter *emitter, const struct patch *patch)
{
	map_pc(emitter, patch->displaced.span.start, 0);
	PUT(emitter, 0x50); /* push %rax */
	map_pc(emitter, patch->displaced.span.start, WORD_BYTES);
	if (IS_64_BIT)
		PUT(emitter, REX_W);
	PUT(emitter, 0xb8); /* mov $probe,%rax */
	put_word(emitter, (uintptr_t)patch->request->probe);
	PUT(emitter, 0xff, 0x20); /* jmp *(%rax) */
}

static bool falls_through(const struct insn *insn)
{
	return insn->kind != INSN_JUMP && insn->kind != INSN_INDIRECT_JUMP &&
	       insn->kind != INSN_RETURN && !insn_is_call(insn);
}

static void put_displaced(struct emitter *emitter, const struct patch *patch)
{
	const struct displaced *displaced = &patch->displaced;

	for (size_t i = 0; i < displaced->count; i++) {
		struct moved_insn *moved = &displaced->insns[i];

		moved->offset = emitter->size;
		map_pc(emitter, moved->insn.address, 0);
		if (moved->insn.address == patch->system_call)
			put_system_call(emitter, patch, moved);
		else
			put_moved(emitter, patch, moved);
	}
	if (falls_through(&displaced->insns[displaced->count - 1].insn) ||
	    patch->system_call != 0) {
		map_pc(emitter, displaced->span.end, 0);
		put_jump(emitter, displaced->span.end);
	}
}

void relocate_patch(struct emitter *emitter, struct patch *patch)
{
	const bool has_entry = patch->kind == PATCH_JUMP && patch->request != NULL;

	if (patch->kind == PATCH_RETARGET)
		return;
	emitter->size = ROUND_UP(emitter->size, STUB_ALIGNMENT);
	patch->stub_offset = emitter->size;
	if (IS_64_BIT && has_entry && patch->request->bypass != NULL) {
		const size_t distance_at = put_bypass_test(emitter, patch);

		put_displaced(emitter, patch);
		aim_here(emitter, distance_at);
		put_entry(emitter, patch);
		return;
	}
	if (has_entry)
		put_entry(emitter, patch);
	put_displaced(emitter, patch);
}
