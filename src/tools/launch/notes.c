#include "launch/notes.h"

#include <string.h>

#include "format/profile_append.h"
#include "launch/messages.h"
#include "util/xalloc.h"

void notes_append(const struct profile_file *file, enum profile_note_kind kind, const char *format,
		  ...)
{
	va_list arguments;
	struct error err;

	va_start(arguments, format);
	AUTO(memory_release) char *text = memory_vformat(format, arguments);

	va_end(arguments);

	const size_t size =
		ROUND_UP(sizeof(struct profile_note) + strlen(text) + 1, PROFILE_REF_BYTES);
	AUTO(memory_release) struct profile_note *note = memory_new(1, size);

	*note = (struct profile_note){{PROFILE_RECORD_NOTE, (uint32_t)size}, .kind = kind};
	memcpy(note + 1, text, strlen(text) + 1);
	if (!profile_file_append(file, PROFILE_CHUNK_RECORDS, note, size, &err))
		print_message("warning: %s", text);
}
