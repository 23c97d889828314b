/* Serves 1,000 requests at each stage. Each loses a block, and keeps one in a table made earlier.
 */
#include "memory/planted.h"

#define REQUESTS 1000

static void **volatile table;

APART static void *reachable_value(void)
{
	void *value = malloc(32);

	USE(value);
	return value;
}

APART static void *lost_reply(void)
{
	void *reply = malloc(64);

	USE(reply);
	return reply;
}

APART static void serve(void)
{
	for (int i = 0; i < REQUESTS; i++) {
		void **request = malloc(200);

		request[5] = lost_reply();
		USE(request);
		free(table[i]);
		table[i] = reachable_value();
		free(request);
	}
}

int main(void)
{
	table = calloc(REQUESTS, sizeof(*table));
	for (int stage = 0; stage < 3; stage++) {
		serve();
		wipe_stack();
		await_test();
	}
	return 0;
}
