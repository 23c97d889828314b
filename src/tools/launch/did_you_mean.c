#include "launch/did_you_mean.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/pattern.h"
#include "launch/messages.h"
#include "util/xalloc.h"

#define FAR SIZE_MAX
#define LONGEST_TYPED 255
#define SHORTEST_PART 3
/* A name that merely contains the typed one ranks behind every likely typo. */
#define MAX_SLIPS 3
/* How much farther than the nearest a name may be, and still be worth showing. */
#define SPREAD 1

void did_you_mean_deinit(struct did_you_mean *nearest)
{
	for (size_t i = 0; i < nearest->count; i++)
		free(nearest->best[i].text);
	nearest->count = 0;
}

static size_t slips_between(struct span typed, struct span name)
{
	const size_t allowed = MIN_OF(1 + typed.length / 6, MAX_SLIPS);

	if (name.length > typed.length + allowed || typed.length > name.length + allowed)
		return FAR;

	const size_t slips = span_distance(typed, name);

	return slips <= allowed ? slips : FAR;
}

static const char *last_part(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon != NULL ? colon + 1 : name;
}

static size_t distance_to(const char *typed, const char *name)
{
	const size_t whole = slips_between(span_of(typed), span_of(name));
	const size_t unscoped = slips_between(span_of(last_part(typed)), span_of(last_part(name)));

	if (whole != FAR || unscoped != FAR)
		return MIN_OF(whole, unscoped == FAR ? FAR : unscoped + 1);
	if (strlen(typed) >= SHORTEST_PART && strcasestr(name, typed) != NULL)
		return MAX_SLIPS + 2;
	return FAR;
}

static bool ranks_before(size_t distance, const char *text, const struct suggestion *other)
{
	return distance != other->distance ? distance < other->distance
					   : strlen(text) < strlen(other->text);
}

static void offer(struct did_you_mean *nearest, const char *text, size_t distance)
{
	size_t place = 0;

	for (size_t i = 0; i < nearest->count; i++)
		if (strcmp(nearest->best[i].text, text) == 0)
			return;
	while (place < nearest->count && !ranks_before(distance, text, &nearest->best[place]))
		place++;
	if (place == MAX_SUGGESTIONS)
		return;
	if (nearest->count == MAX_SUGGESTIONS)
		free(nearest->best[--nearest->count].text);
	memmove(&nearest->best[place + 1], &nearest->best[place],
		(nearest->count++ - place) * sizeof(nearest->best[0]));
	nearest->best[place] = (struct suggestion){memory_format("%s", text), distance};
}

/* The typed NAME without its parameters, and without the stars around it. */
static void plain_part(char plain[LONGEST_TYPED + 1], const char *typed)
{
	typed += strspn(typed, "*");

	size_t length = MIN_OF(strcspn(typed, "("), LONGEST_TYPED);

	while (length > 0 && typed[length - 1] == '*')
		length--;
	memcpy(plain, typed, length);
	plain[length] = '\0';
}

void did_you_mean_add_symbol(struct did_you_mean *nearest, const char *symbol,
			     const char *other_module)
{
	char typed[LONGEST_TYPED + 1];
	char name[DEMANGLE_BYTES];

	plain_part(typed, nearest->pattern->name);
	if (symbol_is_mangled(typed) || !demangle(symbol, DEMANGLE_BARE, name, sizeof(name)))
		(void)snprintf(name, sizeof(name), "%.*s", (int)symbol_stem(symbol, NULL), symbol);

	const size_t distance = distance_to(typed, name);

	if (distance == FAR)
		return;
	if (strchr(nearest->pattern->name, '(') != NULL)
		(void)demangle(symbol, DEMANGLE_PARAMETERS, name, sizeof(name));

	AUTO(memory_release)
	char *text = memory_format("%s%s%s", name, other_module != NULL ? "@" : "",
				   other_module != NULL ? other_module : "");

	/* A symbol that was passed over on purpose is no help. */
	if (strcmp(text, nearest->pattern->name) != 0)
		offer(nearest, text, distance);
}

void did_you_mean_add_module(struct did_you_mean *nearest, const char *name)
{
	char typed[LONGEST_TYPED + 1];

	plain_part(typed, nearest->pattern->module);

	const struct span stem = {name, strcspn(name, ".")};
	const size_t to_stem = slips_between((struct span){typed, strcspn(typed, ".")}, stem);
	const size_t distance = MIN_OF(to_stem, distance_to(typed, name));

	if (distance != FAR)
		offer(nearest, name, distance);
}

char *did_you_mean_join(const struct did_you_mean *nearest)
{
	char *joined = NULL;
	size_t count = 0;

	while (count < nearest->count &&
	       nearest->best[count].distance <= nearest->best[0].distance + SPREAD)
		count++;
	for (size_t i = 0; i < count; i++) {
		AUTO(memory_release) char *before = joined;
		AUTO(memory_release) char *word = shell_quoted(nearest->best[i].text);

		joined = i == 0 ? memory_format("%s", word)
				: memory_format("%s%s%s", before, i + 1 < count ? ", " : " or ",
						word);
	}
	return joined;
}
