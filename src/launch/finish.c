#include "launch/finish.h"

#include <sys/file.h>

#include "launch/list.h"
#include "launch/say.h"
#include "launch/summary.h"
#include "launch/unmatched.h"

static bool check_joined(const struct profile *profile)
{
	if (profile->process_count > 0)
		return true;
	say("nothing was recorded: the program ended before trapprof's library started in it");
	return false;
}

/* The process ends next, so nothing here is freed: that would only keep the user waiting. */
bool finish_run(const struct run *run, struct namer *namer)
{
	static struct profile profile;
	static struct names names;
	struct error err;

	/* Our own lock would pass for a process that is still recording. */
	(void)flock(run->file.fd, LOCK_UN);
	if (!profile_init(&profile, run->file.run.path, &err)) {
		say("%s", err.text);
		return false;
	}
	if (!check_joined(&profile))
		return false;
	names_init(&names, namer, &profile);
	if (run->options->list) {
		const bool is_printed = list_print(&profile, &names);

		return unmatched_check(&profile, namer) && is_printed;
	}
	if (!names_store(&names, namer, &profile, &err))
		say("warning: %s; reports will need the program's files as they are now", err.text);
	if (!run->options->quiet)
		summary_print(&profile, &names, run);

	const bool all_matched = unmatched_check(&profile, namer);

	(void)profile_file_trim(&run->file);
	return all_matched;
}
