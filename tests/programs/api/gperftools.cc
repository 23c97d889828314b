// Written for gperftools' own header. It passes whichever of the two libraries it is linked to.
#include <gperftools/profiler.h>
#include <signal.h>
#include <trapprof.h>

#include "lifetime/marks.h"

static volatile int wanted;
static void *frames[64];
static int depth;

static int filter(void *flag)
{
	return *static_cast<volatile int *>(flag);
}

extern "C" KEPT void kept(void)
{
	burn_ms(300);
}

extern "C" KEPT void discarded(void)
{
	burn_ms(100);
}

static void take_stack(int, siginfo_t *, void *context)
{
	depth = ProfilerGetStackTrace(frames, 64, 0, context);
}

static KEPT bool stack_holds_caller()
{
	struct sigaction action = {};

	action.sa_sigaction = take_stack;
	action.sa_flags = SA_SIGINFO;
	sigaction(SIGUSR1, &action, nullptr);
	raise(SIGUSR1);
	for (int i = 0; i < depth; i++) {
		if (frames[i] == __builtin_return_address(0))
			return true;
	}
	return false;
}

int main()
{
	ProfilerOptions options = {filter, const_cast<int *>(&wanted)};
	ProfilerState state;

	ProfilerGetCurrentState(&state);
	EXPECT(!state.enabled && state.samples_gathered == 0 && state.profile_name[0] == '\0');
	EXPECT(!ProfilingIsEnabledForAllThreads() && !ProfilerStart("absent/no.tprof"));
	EXPECT(stack_holds_caller());
	ProfilerStop();

	const time_t before = time(nullptr);

	EXPECT(ProfilerStart("first.tprof") && !ProfilerStart("no.tprof"));
	ProfilerRegisterThread();
	ProfilerEnable();
	ProfilerDisable();
	kept();
	ProfilerFlush();
	ProfilerGetCurrentState(&state);
	EXPECT(state.enabled && ProfilingIsEnabledForAllThreads());
	EXPECT(strcmp(state.profile_name, "first.tprof") == 0);
	EXPECT(state.start_time >= before && state.start_time <= time(nullptr));
	printf("%d\n", state.samples_gathered);
	ProfilerStop();

	EXPECT(ProfilerStartWithOptions("second.tprof", &options));
	discarded();
	wanted = 1;
	kept();
	ProfilerStop();
	return 0;
}
