#include "config/spec.h"

#include <string.h>

#include "base/ascii.h"
#include "config/operand_parse.h"

enum key {
	KEY_SIZE,
	KEY_PTR,
	KEY_NEXT,
	KEY_POOL,
	KEY_RESULT,
	KEY_HEAP,
	KEYS,
};

#define BIT(key) (1U << (key))
#define COMMON_KEYS (BIT(KEY_POOL) | BIT(KEY_HEAP))

static const char key_names[KEYS][8] = {"size", "ptr", "next", "pool", "result", "heap"};

static const struct {
	char name[12];
	unsigned keys;
	char expected[40];
} kinds[] = {
	[RULE_FUNC] = {"func", 0, ""},
	[RULE_CALLS] = {"calls", 0, ""},
	[RULE_ALLOC] = {"alloc", COMMON_KEYS | BIT(KEY_SIZE) | BIT(KEY_RESULT),
			"size=, pool=, result= or heap="},
	[RULE_REALLOC] = {"realloc", COMMON_KEYS | BIT(KEY_SIZE) | BIT(KEY_PTR) | BIT(KEY_RESULT),
			  "ptr=, size=, pool=, result= or heap="},
	[RULE_FREE] = {"free", COMMON_KEYS | BIT(KEY_PTR) | BIT(KEY_NEXT),
		       "ptr=, next=, pool= or heap="},
	[RULE_RESET] = {"reset", COMMON_KEYS, "pool= or heap="},
	[RULE_WRAPPER] = {"wrapper", 0, ""},
	[RULE_WITHIN] = {"within", 0, ""},
	[RULE_START_AT] = {"start-at", 0, ""},
};

const char *rule_kind_name(enum rule_kind kind)
{
	return kinds[kind].name;
}

static bool starts_with_key(struct span text)
{
	const struct span word = span_take_identifier(&text);
	struct span rest = span_trim(text);

	return word.length > 0 && span_take(&rest, "=") && !span_is(word, "operator");
}

/* Names and values may hold blanks, so each runs up to the next key. */
static struct span take_until_key(struct span *text)
{
	struct span taken = {text->start, 0};

	while (taken.length < text->length &&
	       !(ascii_is_space(text->start[taken.length]) &&
		 starts_with_key(span_after(*text, taken.length + 1))))
		taken.length++;
	*text = span_trim(span_after(*text, taken.length));
	return span_trim(taken);
}

static struct span without_quotes(struct span text)
{
	if (text.length >= 2 && (text.start[0] == '"' || text.start[0] == '\'') &&
	    text.start[text.length - 1] == text.start[0])
		return (struct span){text.start + 1, text.length - 2};
	return text;
}

/* In `my_alloc arg2`, a key was forgotten. Real names with blanks are C++'s or Rust's. */
static bool check_stray_word(const struct rule *rule, struct error *err)
{
	const char *name = rule->pattern.name;

	if (name == NULL || strpbrk(name, "(<{") != NULL || strstr(name, "operator") != NULL)
		return true;

	struct span rest = span_of(name);

	(void)span_take_word(&rest);

	const struct span stray = span_take_word(&rest);

	return stray.length == 0 ||
	       fail(err, "expected %s, not '%.*s'", kinds[rule->kind].expected, SPAN_SHOWN(stray));
}

static bool parse_address(struct operand *operand, struct span value, struct error *err)
{
	return operand_parse(operand, value, err) &&
	       ((!operand->is_strlen && operand->kind != OPERAND_CONSTANT) ||
		fail(err, "expected argN, this or a %%register"));
}

static bool parse_word(struct operand *operand, struct span value, struct error *err)
{
	return operand_parse(operand, value, err) &&
	       (!operand->is_strlen || fail(err, "expected argN, this, a %%register or a number"));
}

static bool parse_result(struct rule *rule, struct span value, struct error *err)
{
	if (span_is(value, "return"))
		return true;
	if (span_is(value, "size") && rule->kind == RULE_REALLOC) {
		rule->result.kind = OPERAND_RESULT;
		return true;
	}
	if (!span_take(&value, "*"))
		return fail(err, "expected *argN, where the block's address is stored%s",
			    rule->kind == RULE_REALLOC ? ", or size" : "");
	return parse_address(&rule->result, value, err);
}

static bool parse_value(struct rule *rule, struct span *heap, enum key key, struct span value,
			struct error *err)
{
	switch (key) {
	case KEY_SIZE:
		return expression_parse(&rule->size, value, err);
	case KEY_PTR:
		if (rule->kind != RULE_FREE || !span_is(value, "unknown"))
			return parse_address(&rule->pointer, value, err);
		rule->pointer.kind = OPERAND_UNKNOWN;
		return true;
	case KEY_NEXT:
		return parse_word(&rule->next, value, err);
	case KEY_POOL:
		return parse_word(&rule->pool, value, err);
	case KEY_RESULT:
		return parse_result(rule, value, err);
	default:
		*heap = value;
		return true;
	}
}

static bool parse_keys(struct rule *rule, struct span *heap, struct span text, struct error *err)
{
	unsigned seen = 0;

	while (text.length > 0) {
		const struct span word = take_until_key(&text);
		struct span value = word;
		const struct span name = span_trim(span_take_until(&value, '='));
		enum key key = 0;

		while (key < KEYS && !span_is(name, key_names[key]))
			key++;
		if (kinds[rule->kind].keys == 0)
			return fail(err, "%s takes a pattern alone, not '%.*s'",
				    kinds[rule->kind].name, SPAN_SHOWN(word));
		if ((kinds[rule->kind].keys & BIT(key)) == 0)
			return fail(err, "expected %s, not '%.*s'", kinds[rule->kind].expected,
				    SPAN_SHOWN(word));
		if (seen & BIT(key))
			return fail(err, "'%.*s': expected %s= only once", SPAN_SHOWN(word),
				    key_names[key]);
		seen |= BIT(key);
		if (!parse_value(rule, heap, key, without_quotes(span_trim(value)), err))
			return fail_within(err, "'%.*s'", SPAN_SHOWN(word));
	}
	return true;
}

static bool is_argument(const struct operand *operand, uint64_t number)
{
	return operand->kind == OPERAND_ARGUMENT && operand->value == number && !operand->is_strlen;
}

/* A default must not use an argument to which the SPEC gives another meaning. */
static bool set_default(struct rule *rule, struct operand *operand, enum key key, uint64_t number,
			struct error *err)
{
	if (is_argument(&rule->pool, number) || is_argument(&rule->result, number) ||
	    is_argument(&rule->next, number) || is_argument(&rule->pointer, number) ||
	    is_argument(&rule->size.operands[0], number))
		return fail(err, "expected %s= too, since its default, arg%u, is taken",
			    key_names[key], (unsigned)number);
	*operand = (struct operand){
		.kind = OPERAND_ARGUMENT, .value = number, .starts_term = key == KEY_SIZE};
	return true;
}

static bool set_defaults(struct rule *rule, struct error *err)
{
	const unsigned keys = kinds[rule->kind].keys;

	if ((keys & BIT(KEY_PTR)) && rule->pointer.kind == OPERAND_NONE &&
	    !set_default(rule, &rule->pointer, KEY_PTR, 1, err))
		return false;
	if (!(keys & BIT(KEY_SIZE)) || rule->size.count > 0)
		return true;
	rule->size.count = 1;
	return set_default(rule, &rule->size.operands[0], KEY_SIZE,
			   rule->kind == RULE_REALLOC ? 2 : 1, err);
}

bool spec_parse(struct rule *rule, struct span *heap, struct span text, struct arena *arena,
		struct error *err)
{
	if (text.length > PATTERN_MAX_BYTES)
		return fail(err, "%zu bytes are too many: the limit is 64 KiB", text.length);
	text = span_trim(text);
	if (starts_with_key(text))
		return fail(err, "expected a function's name before '%.*s'", SPAN_SHOWN(text));
	return pattern_parse(&rule->pattern, without_quotes(take_until_key(&text)), arena, err) &&
	       (!rule_has_heap(rule->kind) || check_stray_word(rule, err)) &&
	       parse_keys(rule, heap, text, err) && set_defaults(rule, err);
}
