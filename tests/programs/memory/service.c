/* Serves 1,000 requests at each stage. Each loses a block, and keeps one in a table made earlier.
 */
#include "memory/planted.h"

#define REQUESTS 1000
#define BUFFERS 20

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

/* Its pages have a descriptor of their own in the allocator, which points to them. */
APART static void *lost_buffer(void)
{
	void *buffer = malloc(20000);

	USE(buffer);
	return buffer;
}

/* The pointers to the lost blocks stay behind in free memory. */
APART static void free_only_the_array(void)
{
	void **array = malloc(3000);

	for (int i = 0; i < BUFFERS; i++)
		array[10 + i] = lost_buffer();
	USE(array);
	free(array);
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
		free_only_the_array();
		wipe_stack();
		await_test();
	}
	return 0;
}
