/* A process for the sweep to be preloaded into. It fails if the sweep does not end it first. */
int main(void)
{
	return 1;
}
