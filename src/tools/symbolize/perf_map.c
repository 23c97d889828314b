#include "symbolize/perf_map.h"

#include "os/syscall.h"
#include "util/xalloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECOND ((int64_t)1000000000)
/* Files and processes get their times from a coarse clock. */
#define CLOCK_SLACK_NS (SECOND / 10)
/* A JVM writes its map as it exits, when the last hit may be long past. */
#define LATE_WRITE_NS (60 * SECOND)
#define STAT_FIELDS_BEFORE_START 20

/* Who may have written a process's map, and when. Times are since the epoch. */
struct map_writer {
	uid_t user;
	int64_t from_ns, until_ns;
};

static int64_t epoch_ns(const struct profile *profile, uint64_t monotonic_ns)
{
	return (int64_t)(profile->header.start_epoch_ns +
			 (monotonic_ns - profile->header.start_ns));
}

/* Of the process that has this pid now. */
static bool find_living(uint32_t pid, struct map_writer *writer)
{
	AUTO(memory_release) char *path = memory_format("/proc/%u/stat", pid);
	FILE *file = fopen(path, "re");
	struct stat status;
	char text[1024];

	if (file == NULL)
		return false;
	const char *field =
		fgets(text, sizeof(text), file) != NULL && fstat(fileno(file), &status) == 0
			? strrchr(text, ')')
			: NULL;

	(void)fclose(file);
	for (int i = 0; field != NULL && i < STAT_FIELDS_BEFORE_START; i++)
		field = strchr(field + 1, ' ');
	if (field == NULL)
		return false;
	const int64_t boot_ns =
		(int64_t)(sys_clock_ns(CLOCK_REALTIME) - sys_clock_ns(CLOCK_BOOTTIME));
	const int64_t tick_ns = SECOND / sysconf(_SC_CLK_TCK);

	*writer = (struct map_writer){status.st_uid, boot_ns + strtoll(field, NULL, 10) * tick_ns,
				      INT64_MAX};
	return true;
}

/* A process that was attached to began before its record did, and goes on after it. */
static struct map_writer writer_of(const struct profile *profile, const struct process *process)
{
	const int64_t start_ns = epoch_ns(profile, process->start_ns);
	struct map_writer writer;
	struct stat status;

	if (find_living(process->pid, &writer) && writer.from_ns - CLOCK_SLACK_NS <= start_ns)
		return writer;
	return (struct map_writer){
		stat(profile->raw_path, &status) == 0 ? status.st_uid : geteuid(), start_ns,
		process->state == PROFILE_PROCESS_RUNNING
			? INT64_MAX
			: epoch_ns(profile,
				   MAX_OF(process->end_ns, process->start_ns) + LATE_WRITE_NS)};
}

static const char *reason_to_refuse(int fd, struct map_writer writer)
{
	struct stat status;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return "it is not a regular file";
	if (status.st_uid != writer.user && status.st_uid != geteuid())
		return "it is another user's";

	const int64_t written_ns = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;

	return written_ns + CLOCK_SLACK_NS < writer.from_ns || written_ns > writer.until_ns
		       ? "another process with that pid wrote it"
		       : NULL;
}

FILE *perf_map_open(const struct profile *profile, const struct process *process, const char *root,
		    struct string_table *strings, const char **refusal)
{
	AUTO(memory_release)
	char *path = memory_format("%s/tmp/perf-%u.map", root != NULL ? root : "", process->pid);
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	const char *reason = fd >= 0           ? reason_to_refuse(fd, writer_of(profile, process))
			     : errno == ENOENT ? NULL
			     : errno == ELOOP  ? "it is a symbolic link"
					       : strerror(errno);

	*refusal = reason != NULL
			   ? string_format(strings, "generated code is not named from %s: %s", path,
					   reason)
			   : NULL;
	if (fd >= 0 && reason == NULL)
		return memory_checked(fdopen(fd, "r"));
	if (fd >= 0)
		close(fd);
	return NULL;
}

static bool take_number(char **text, uint64_t *number)
{
	const char *start = *text;

	*number = strtoull(start, text, 16);
	return *text != start && (**text == ' ' || **text == '\t');
}

bool perf_map_parse(char *line, struct perf_map_row *row)
{
	if (strchr(line, '\n') == NULL || !take_number(&line, &row->start) ||
	    !take_number(&line, &row->size))
		return false;
	row->label = line + strspn(line, " \t");
	row->label[strcspn(row->label, "\r\n")] = '\0';
	return row->label[0] != '\0';
}

/* What follows the kind and the tier in "JS:*total /srv/shop.js:12:9"; NULL for another label. */
static const char *past_v8_marks(const char *label)
{
	static const char *const kinds[] = {
		"JS:", "Eval:", "Script:", "LazyCompile:", "Function:", "InterpretedFunction:"};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strncmp(label, kinds[i], strlen(kinds[i])) != 0)
			continue;
		label += strlen(kinds[i]);
		/* Code that was entered in the middle of a loop. */
		if (label[0] == 'o' && (label[1] == '*' || label[1] == '+'))
			label++;
		return label + strspn(label, "~^+*'");
	}
	return NULL;
}

/* Cuts ":NUMBER" off the end, and returns the number; or 0. */
static uint32_t cut_number(char *text)
{
	char *colon = strrchr(text, ':');

	if (colon == NULL || colon[1] == '\0' || colon[1 + strspn(colon + 1, "0123456789")] != '\0')
		return 0;
	*colon = '\0';
	return (uint32_t)strtoul(colon + 1, NULL, 10);
}

struct code_name perf_map_name(const char *label, struct string_table *strings)
{
	const char *rest = past_v8_marks(label);
	AUTO(memory_release) char *name = memory_format("%s", rest != NULL ? rest : label);
	/* Both a name ("get total") and a path may hold spaces. */
	char *file = strstr(name, " file://");

	if (file == NULL)
		file = strstr(name, " /");
	if (file == NULL)
		file = strrchr(name, ' ');
	if (rest == NULL || file == NULL)
		return (struct code_name){string_clean(strings, name), string_clean(strings, ""),
					  0};
	*file++ = '\0';
	if (strncmp(file, "file://", strlen("file://")) == 0)
		file += strlen("file://");

	const uint32_t last = cut_number(file);
	const uint32_t before_last = cut_number(file);
	const uint32_t line = before_last != 0 ? before_last : last;

	return (struct code_name){
		name[0] != '\0' ? string_clean(strings, name)
				: string_format(strings, "(anonymous %s:%u)", basename(file), line),
		string_clean(strings, file), line};
}
