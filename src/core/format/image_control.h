/*
 * How the launcher talks to the image: the build of the library that it maps into a process itself.
 * The image's ELF entry address is that of its struct image_control. The launcher stops every
 * thread, fills in a request, has one thread call `entry`, and reads the reply.
 *
 * The image never writes to the program's code or stacks during such a call. It lists edits, and
 * the launcher makes each in one write. So the program survives if the launcher dies at any moment,
 * and its threads run again. The layout is the same for both word sizes.
 */
#pragma once

#include <linux/limits.h>

#include "base/error.h"
#include "format/profile_format.h"

#define IMAGE_FILE_NAME "trapprof-image.so"
/* Change it with the layout. */
#define IMAGE_MAGIC 0x32676d6966727074U
#define IMAGE_MAX_FRAMES 16384
#define IMAGE_MAX_SYSTEM_CALLS 96
#define IMAGE_AUXV_TYPES 64

enum image_command {
	/* Starts a session. The edits install its patches, and pcs inside those have been moved. */
	IMAGE_START,
	/* The edits remove all patches but those that tell the program's unwinder of the image. */
	IMAGE_UNPATCH,
	/* Ends the session. The edits take thunks off the stacks, and remove the last patches. */
	IMAGE_FINISH,
};

enum image_status {
	IMAGE_DONE,
	IMAGE_BUSY,       /* a thread is in the loader or in the image: let it run, and ask again */
	IMAGE_HOOKS_KEPT, /* the session has ended, but an unwinder may still need the image */
	IMAGE_FAILED,
};

/* An address in the process. */
union image_address {
	profile_u64 value;
	const void *pointer;
	void (*function)(void);
};

/* Where a thread is stopped, or where a signal handler of its will return to. */
struct image_frame {
	profile_u64 pc, sp, frame_pointer;
	profile_u64 stack_end;
	profile_u64 is_signal; /* found by its bytes, so it may be a leftover */
};

struct image_edit {
	profile_u64 address, size;
	uint8_t bytes[8];
};

/* A system call that the image makes, for checking a seccomp filter. */
struct image_system_call {
	char name[20];
	uint32_t number;
	uint32_t is_essential; /* else it may fail, but must not raise a signal */
	uint32_t is_needed_to_end;
	uint32_t protection; /* the third argument of mmap and mprotect; else 0 */
};

struct control_request {
	uint32_t command;
	uint32_t is_overdue; /* the launcher has waited long enough: be busy only if unavoidable */
	uint32_t frame_count;
	int32_t end_signal; /* unless 0, the image raises it at the end of the call */
	/* The rest are for IMAGE_START. The image closes the descriptors. */
	int32_t profile_fd, executable_fd;
	int32_t thread_id_offset;           /* of a thread's id, from its thread pointer */
	profile_u64 auxv[IMAGE_AUXV_TYPES]; /* by type */
	char executable_path[PATH_MAX];
	char command_line[PATH_MAX]; /* words that end in NULs, and then an empty one */
};

struct control_reply {
	uint32_t status;
	uint32_t edit_count;
	union image_address edits; /* to be made in order */
	uint32_t has_unblocked;    /* SIGBUS in some thread, which a detach undoes */
	uint32_t has_lost_pages;   /* of the profile, so the session stopped recording early */
	struct error err;          /* for IMAGE_BUSY and IMAGE_FAILED */
};

struct image_state {
	/* The launcher sets it before IMAGE_START, and clears it after the last edit of a detach.
	 */
	profile_u64 run_id;
	uint32_t is_usable;  /* the launcher sets it once the image is mapped and relocated */
	uint32_t is_in_call; /* a call can outlive a launcher that was killed */
};

struct image_control {
	profile_u64 magic;
	/*
	 * Called with sp at `stack_top`, and an address to jump back to as the first argument of a
	 * system call. It preserves the flags, the vector registers and callee-saved registers.
	 */
	union image_address entry, stack_top;
	union image_address frames; /* room for IMAGE_MAX_FRAMES; the image may change their pcs */
	union image_address resume_transfer; /* as in the scan directory; set by any command */
	struct image_state state;
	struct control_request request;
	struct control_reply reply;
	struct image_system_call system_calls[IMAGE_MAX_SYSTEM_CALLS]; /* up to an empty name */
};
