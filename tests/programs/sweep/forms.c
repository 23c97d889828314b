/*
 * usage: forms SLOTS [--generate] <PATHS
 *
 * Finds one instruction of each form in the code of the ELF files named on standard input, and with
 * --generate also of each opcode under the common prefixes. Writes them to SLOTS, with padding that
 * brings a disassembler back into step, and prints what our decoder makes of each:
 *
 *	OFFSET SIZE TARGET TARGET_MATTERS
 */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "patch/x86/decode.h"
#include "patch/x86/shape.h"

#define FORM_SLOTS (1U << 24)
#define ESCAPE 0x0f

static struct form {
	uint64_t key : 60;
	uint64_t size : 4;
} * forms;
static FILE *slots;

static uint64_t mix(uint64_t key, unsigned value)
{
	return hash64_pair(key, value + 1);
}

/* Instructions of one form differ only in their registers and numbers. */
static uint64_t form_key(const uint8_t *at)
{
	const uint8_t *const prefixes_end = at + shape_prefix_bytes(at, 4);
	uint64_t key = 0;

	for (; at < prefixes_end; at++)
		key = mix(key, (*at & 0xf0) == 0x40 ? *at & 0xf8 : *at);

	const bool may_be_vector = IS_64_BIT || at[1] >= 0xc0;
	unsigned opcode = at[0];
	size_t length = 1;

	if (at[0] == 0x62 && may_be_vector)
		opcode |= (at[1] & 0xfU) << 8 | (at[2] & 0x87U) << 16 | (at[3] & 0x70U) << 24;
	if ((at[0] == 0xc4 && may_be_vector) || (at[0] == 0x8f && (at[1] & 0x1f) >= 8))
		opcode |= (at[1] & 0x1fU) << 8 | (at[2] & 0x87U) << 16, length = 4;
	else if (at[0] == 0x62 && may_be_vector)
		length = 5;
	else if (at[0] == 0xc5 && may_be_vector)
		opcode |= (at[1] & 0x7U) << 8, length = 3;
	else if (at[0] == ESCAPE)
		opcode |= (unsigned)at[1] << 8, length = (at[1] & 0xfd) == 0x38 ? 3 : 2;

	const uint8_t modrm = at[length];
	const unsigned rm = modrm & 7U;
	const bool keeps_rm = rm >= 4 || (modrm >= 0xc0 && length <= 2);
	const bool has_no_base = modrm < 0x40 && rm == 4 && (at[length + 1] & 7) == 5;

	return mix(mix(mix(key, opcode), at[length - 1]),
		   (modrm & 0xf8U) | (keeps_rm ? rm : 0) | (unsigned)has_no_base << 8);
}

static void write_slot(const uint8_t *bytes)
{
	static const char padding[] = "\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90";
	static uintptr_t offset;
	struct insn insn;

	if (!decode(bytes, INSN_MAX_BYTES, offset, &insn))
		return;
	printf("%zu %d %zu %d\n", (size_t)offset, insn.size,
	       insn.relative_at != 0 ? (size_t)insn.target : 0,
	       insn.kind != INSN_UNMOVABLE && insn.kind != INSN_NOP);
	offset += fwrite(bytes, 1, insn.size, slots) + fwrite(padding, 1, strlen(padding), slots);
}

/* Returns the instruction's size, or 0. */
static size_t meet(const uint8_t *bytes)
{
	const uint64_t key = form_key(bytes) >> 4 | 1;
	size_t slot = (key >> 1) % FORM_SLOTS;

	while (forms[slot].key != 0 && forms[slot].key != key)
		slot = (slot + 1) % FORM_SLOTS;
	if (forms[slot].key == 0) {
		forms[slot] = (struct form){key, decode_size(bytes, INSN_MAX_BYTES)};
		write_slot(bytes);
	}
	return forms[slot].size;
}

static void sweep_file(const uint8_t *file, size_t size)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file;

	if (size < sizeof(*header) || memcmp(file, ELFMAG, SELFMAG) != 0 ||
	    header->e_machine != (IS_64_BIT ? EM_X86_64 : EM_386) ||
	    header->e_ehsize != sizeof(*header) ||
	    header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)) > size)
		return;
	const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(file + header->e_shoff);

	for (const ElfW(Shdr) *s = sections; s < sections + header->e_shnum; s++) {
		const size_t end = MIN_OF(s->sh_offset + s->sh_size, size - INSN_MAX_BYTES);

		if (s->sh_type != SHT_PROGBITS || !(s->sh_flags & SHF_EXECINSTR))
			continue;
		for (size_t at = s->sh_offset; at < end;) {
			const size_t length = meet(file + at);

			at += length != 0 ? length : 1;
		}
	}
}

static void sweep_path(const char *path)
{
	const int fd = open(path, O_RDONLY);
	const size_t size = (size_t)lseek(fd, 0, SEEK_END);
	void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	if (file == MAP_FAILED)
		return;
	sweep_file(file, size);
	munmap(file, size);
}

/* Each opcode after `head`: on registers, on an indexed address, and on an absolute or relative. */
static void generate_after(const uint8_t *head, size_t length)
{
	static const uint8_t operands[] = {0xc1, 0x54, 0x35};
	uint8_t bytes[2 * INSN_MAX_BYTES];

	memset(bytes, 1, sizeof(bytes));
	memcpy(bytes, head, length);
	for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++) {
		for (size_t i = 0; i < sizeof(operands); i++) {
			bytes[length] = (uint8_t)opcode;
			bytes[length + 1] = operands[i];
			meet(bytes);
		}
	}
}

static void generate(void)
{
	static const char *const prefixes[] = {"",     "\x66",     "\x67",     "\xf2",
					       "\xf3", "\x48",     "\x66\x48", "\xf3\x48",
					       "\x64", "\x66\xf2", "\x66\xf3", "\x67\x66"};
	static const char *const maps[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
	char head[8];

	for (size_t i = 0; i < COUNT_OF(prefixes) * COUNT_OF(maps); i++) {
		snprintf(head, sizeof(head), "%s%s", prefixes[i / COUNT_OF(maps)],
			 maps[i % COUNT_OF(maps)]);
		generate_after((const uint8_t *)head, strlen(head));
	}
	for (uint8_t prefix = 0; prefix < 4; prefix++) {
		generate_after((const uint8_t[]){0xc5, 0xf8 | prefix}, 2);
		for (uint8_t map = 1; map <= 10; map++) {
			generate_after(
				(const uint8_t[]){map < 8 ? 0xc4 : 0x8f, 0xe0 | map, 0x7c | prefix},
				3);
			/* Masked, without and with rounding or a broadcast. */
			for (uint8_t last = 0x49; map < 8 && last <= 0x59; last += 0x10)
				generate_after(
					(const uint8_t[]){0x62, 0xf0 | map, 0x7c | prefix, last},
					4);
		}
	}
}

int main(int argc, char **argv)
{
	char path[4096];

	forms = mmap(NULL, FORM_SLOTS * sizeof(*forms), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	slots = fopen(argv[1], "w");
	if (argc > 2)
		generate();
	while (scanf("%4095[^\n]\n", path) == 1)
		sweep_path(path);
	return fclose(slots) != 0;
}
