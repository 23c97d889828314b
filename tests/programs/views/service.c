/* A small service with one of everything: a leak, a cache that grows, and a few slow lookups. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FUNCTION __attribute__((noipa)) static
#define ROUNDS 40

struct session {
	struct session *next;
	char *token;
};

static struct session *volatile sessions;
static void *volatile scratch;

FUNCTION int lookup(const char *table, int is_cold)
{
	if (is_cold)
		nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
	return table[0];
}

FUNCTION void add_session(void)
{
	struct session *session = malloc(sizeof(*session));

	session->token = calloc(1, 4000);
	session->next = sessions;
	sessions = session;
}

FUNCTION void log_request(void)
{
	scratch = malloc(300); /* never freed */
	memset(scratch, 0, 300);
	scratch = NULL;
}

FUNCTION void render_reply(void)
{
	scratch = malloc(9000);
	free(scratch);
	scratch = NULL;
}

FUNCTION void handle_request(int round)
{
	lookup("users", 0);
	lookup("users", 0);
	lookup(round % 4 == 0 ? "<img src=x>&amp;" : "orders", round % 10 == 9);
	add_session();
	if (round % 2 == 0)
		log_request();
	render_reply();
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		handle_request(round);
		nanosleep(&(struct timespec){.tv_nsec = 40000000}, NULL);
	}
	return 0;
}
