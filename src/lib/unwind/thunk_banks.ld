/*
 * Gives the thunks' banks a segment of their own, which is not writable. Most of it is unmapped at
 * run time, and a conservative collector reads every writable segment of every library. The gap
 * makes the linker start a new segment.
 *
 * The writable segment fills its last page, since musl's loader gives what is left of one to malloc.
 */
SECTIONS
{
	.page_end (NOLOAD) : { . += 1; . = ALIGN(CONSTANT(COMMONPAGESIZE)); }
	.thunk_banks ALIGN(CONSTANT(MAXPAGESIZE)) + 2 * CONSTANT(MAXPAGESIZE) (NOLOAD) : { *(.thunk_banks) }
}
INSERT AFTER .bss;
