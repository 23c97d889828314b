/* A library for repeats.c to load and unload. */
void plugin_run(void (*work)(void));

void plugin_run(void (*work)(void))
{
	work();
	__asm__ volatile("");
}
