#include "config/spec.h"

#include <string.h>

#include "base/ascii.h"
#include "config/clauses_parse.h"

enum field {
	FIELD_PTR,
	FIELD_SIZE,
	FIELD_NEXT,
	FIELD_POOL,
	FIELD_RESULT,
	FIELD_FAIL,
	FIELD_HEAP,
	FIELD_IF,
	FIELD_KEY,
	FIELD_SUM,
	FIELDS,
};

#define BIT(field) (1U << (field))
#define CLAUSE_FIELDS (BIT(FIELD_IF) | BIT(FIELD_KEY) | BIT(FIELD_SUM))
#define HEAP_FIELDS (CLAUSE_FIELDS | BIT(FIELD_POOL) | BIT(FIELD_HEAP))
#define ALLOC_FIELDS (HEAP_FIELDS | BIT(FIELD_SIZE) | BIT(FIELD_RESULT) | BIT(FIELD_FAIL))

static const char field_names[FIELDS][8] = {"ptr",  "size", "next", "pool", "result",
					    "fail", "heap", "if",   "key",  "sum"};

static const struct {
	char name[12];
	unsigned fields;
	char expected[64];
} kinds[] = {
	[RULE_FUNC] = {"func", CLAUSE_FIELDS, "if=, key= or sum="},
	[RULE_CALLS] = {"calls", 0, ""},
	[RULE_ALLOC] = {"alloc", ALLOC_FIELDS,
			"size=, pool=, result=, fail=, heap=, if=, key= or sum="},
	[RULE_REALLOC] = {"realloc", ALLOC_FIELDS | BIT(FIELD_PTR),
			  "ptr=, size=, pool=, result=, fail=, heap=, if=, key= or sum="},
	[RULE_FREE] = {"free", HEAP_FIELDS | BIT(FIELD_PTR) | BIT(FIELD_NEXT),
		       "ptr=, next=, pool=, heap=, if=, key= or sum="},
	[RULE_RESET] = {"reset", HEAP_FIELDS, "pool=, heap=, if=, key= or sum="},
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

	return word.length > 0 && span_take(&rest, "=") && !span_take(&rest, "=") &&
	       !span_is(word, "operator");
}

size_t spec_quoted_length(struct span text, size_t at)
{
	const char quote = text.start[at];
	size_t before = at;

	if (quote != '"' && quote != '\'')
		return 0;
	while (before > 0 && ascii_is_space(text.start[before - 1]))
		before--;

	const char *end = memchr(&text.start[at + 1], quote, text.length - at - 1);

	return before > 0 && text.start[before - 1] == '=' && end != NULL
		       ? (size_t)(end - &text.start[at]) + 1
		       : 0;
}

/* Names and values may hold blanks, so each runs up to the next key. */
static struct span take_until_key(struct span *text)
{
	struct span taken = {text->start, 0};

	while (taken.length < text->length &&
	       !(ascii_is_space(text->start[taken.length]) &&
		 starts_with_key(span_after(*text, taken.length + 1))))
		taken.length += MAX_OF(spec_quoted_length(*text, taken.length), 1);
	*text = span_trim(span_after(*text, taken.length));
	return span_trim(taken);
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

static bool parse_value(struct operand *operand, struct span text, struct value_parser parser,
			unsigned flags)
{
	parser.flags = flags;
	return operand_parse(operand, text, &parser);
}

/* For what is needed before the call runs. */
static bool parse_at_entry(struct operand *operand, struct span text, struct value_parser parser,
			   unsigned flags)
{
	return parse_value(operand, text, parser, flags) &&
	       (!operand_needs_return(operand) ||
		fail(parser.err, "expected argN, this, a %%register or *VALUE: this is read before "
				 "the call, which has no result or time yet"));
}

static bool parse_pointer(struct rule *rule, struct span text, struct value_parser parser)
{
	struct operand *pointer = &rule->pointer;

	if (rule->kind == RULE_FREE && span_is(text, "unknown")) {
		pointer->kind = OPERAND_UNKNOWN;
		return true;
	}
	return parse_at_entry(pointer, text, parser, 0) &&
	       ((pointer->kind != OPERAND_STRLEN && pointer->kind != OPERAND_CONSTANT) ||
		fail(parser.err, "expected argN, this, a %%register or *VALUE"));
}

static bool is_register_or_argument(const struct operand *operand)
{
	return operand->kind == OPERAND_ARGUMENT || operand->kind == OPERAND_REGISTER ||
	       operand->kind == OPERAND_FOREIGN;
}

static bool parse_result(struct rule *rule, struct span text, struct value_parser parser)
{
	struct clauses *clauses = parser.clauses;
	struct operand block = {0};

	if (span_is(text, "return"))
		return true;
	if (span_is(text, "size") && rule->kind == RULE_REALLOC) {
		rule->result.kind = OPERAND_RESULT;
		return true;
	}
	if (!span_is(text, "size") && !parse_value(&block, text, parser, VALUE_LOADS_AT_RETURN))
		return false;
	if (!operand_needs_return(&block))
		return fail(parser.err,
			    "expected *argN, where the block's address is stored, or a value that "
			    "uses result%s",
			    rule->kind == RULE_REALLOC ? ", or size" : "");
	if (block.kind == OPERAND_LOAD && block.width == WIDTH_WORD &&
	    is_register_or_argument(block.left) && rule->result.kind == OPERAND_NONE &&
	    clauses->block_count == 0) {
		rule->result = *block.left;
		return true;
	}
	if (clauses->block_count == CLAUSES_MAX_BLOCKS || rule->result.kind != OPERAND_NONE ||
	    (clauses->block_count > 0 && rule->kind == RULE_REALLOC))
		return fail(parser.err, "expected result= once; an alloc that makes two blocks may "
					"have it twice, as in result=*(arg1+0) result=*(arg1+8)");
	clauses->blocks[clauses->block_count++] = block;
	return true;
}

static bool parse_field(struct rule *rule, struct span *heap, enum field field, struct span text,
			struct value_parser parser)
{
	switch (field) {
	case FIELD_PTR:
		return parse_pointer(rule, text, parser);
	case FIELD_SIZE:
		return parse_value(&rule->size, text, parser, VALUE_IS_SIZE);
	case FIELD_NEXT:
		return parse_at_entry(&rule->next, text, parser, 0);
	case FIELD_POOL:
		return rule_allocates(rule->kind)
			       ? parse_value(&rule->pool, text, parser, VALUE_IS_ADDRESS)
			       : parse_at_entry(&rule->pool, text, parser, VALUE_IS_ADDRESS);
	case FIELD_RESULT:
		return parse_result(rule, text, parser);
	case FIELD_FAIL:
		return parse_at_entry(&parser.clauses->failure, text, parser, VALUE_IS_ADDRESS);
	case FIELD_IF:
		return clauses_parse_condition(text, &parser);
	case FIELD_KEY:
		return clauses_parse_key(text, &parser);
	case FIELD_SUM:
		return parse_value(&parser.clauses->sum, text, parser, 0);
	default:
		*heap = text;
		return true;
	}
}

static bool fail_for_field(const struct rule *rule, struct span name, struct span word,
			   struct error *err)
{
	const char *near = NULL;

	if (kinds[rule->kind].fields == 0)
		return fail(err, "%s takes a pattern alone, not '%.*s'", kinds[rule->kind].name,
			    SPAN_SHOWN(word));
	for (enum field field = 0; field < FIELDS && near == NULL; field++)
		if ((kinds[rule->kind].fields & BIT(field)) &&
		    span_distance(name, span_of(field_names[field])) == 1)
			near = field_names[field];
	if (rule->kind == RULE_FUNC && span_is(name, "size"))
		near = "sum";
	if (span_is(name, "where") || span_is(name, "when") || span_is(name, "filter"))
		near = "if";
	if (near == NULL)
		return fail(err, "expected %s, not '%.*s'", kinds[rule->kind].expected,
			    SPAN_SHOWN(word));
	return fail(err, "expected %s, not '%.*s'; did you mean %s=?", kinds[rule->kind].expected,
		    SPAN_SHOWN(word), near);
}

/* Appends a word to `clauses->text`. */
static bool keep_text(struct span word, struct value_parser parser)
{
	const size_t length = strlen(parser.clauses->text);
	char *text = arena_alloc(parser.arena, length + 1 + word.length + 1);

	if (text == NULL)
		return fail(parser.err, "out of memory");
	memcpy(text, parser.clauses->text, length);
	text[length] = ' ';
	memcpy(text + length + (length > 0), word.start, word.length);
	parser.clauses->text = text;
	return true;
}

static bool parse_fields(struct rule *rule, struct span *heap, struct span text,
			 struct value_parser parser)
{
	unsigned seen = 0;

	while (text.length > 0) {
		const struct span word = take_until_key(&text);
		struct span value = word;
		const struct span name = span_trim(span_take_until(&value, '='));
		enum field field = 0;

		while (field < FIELDS && !span_is(name, field_names[field]))
			field++;
		if ((kinds[rule->kind].fields & BIT(field)) == 0)
			return fail_for_field(rule, name, word, parser.err);
		if (seen & BIT(field) & ~(BIT(FIELD_IF) | BIT(FIELD_RESULT)))
			return fail(parser.err, "'%.*s': expected %s= only once", SPAN_SHOWN(word),
				    field_names[field]);
		seen |= BIT(field);
		if (!parse_field(rule, heap, field, without_quotes(span_trim(value)), parser))
			return fail_within(parser.err, "'%.*s'", SPAN_SHOWN(word));
		if ((BIT(field) & CLAUSE_FIELDS) && !keep_text(word, parser))
			return false;
	}
	return true;
}

/* Whether the value is that argument, or a sum or product that starts with it. */
static bool starts_with_argument(const struct operand *operand, uint64_t number)
{
	while (operand->right != NULL)
		operand = operand->left;
	return operand->kind == OPERAND_ARGUMENT && operand->value == number;
}

/* A default must not use an argument to which the SPEC gives another meaning. */
static bool set_default(struct rule *rule, struct operand *operand, enum field field,
			uint64_t number, struct error *err)
{
	const struct operand *const others[] = {&rule->pool, &rule->result, &rule->next,
						&rule->pointer, &rule->size};

	if (!(kinds[rule->kind].fields & BIT(field)) || operand->kind != OPERAND_NONE)
		return true;
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (starts_with_argument(others[i], number))
			return fail(err, "expected %s= too, since its default, arg%u, is taken",
				    field_names[field], (unsigned)number);
	*operand = (struct operand){.kind = OPERAND_ARGUMENT,
				    .is_size = field == FIELD_SIZE,
				    .uses = OPERAND_BIT(OPERAND_ARGUMENT),
				    .value = number};
	return true;
}

bool spec_parse(struct rule *rule, struct span *heap, struct span text, struct arena *arena,
		struct error *err)
{
	struct clauses clauses = {.text = ""};
	const struct value_parser parser = {arena, &clauses, err, 0};

	if (text.length > PATTERN_MAX_BYTES)
		return fail(err, "%zu bytes are too many: the limit is 64 KiB", text.length);
	text = span_trim(text);
	if (starts_with_key(text))
		return fail(err, "expected a function's name before '%.*s'", SPAN_SHOWN(text));
	const bool is_symbol = rule->shipped_set != NULL && rule->kind != RULE_WRAPPER;

	return (is_symbol ? pattern_parse_symbol : pattern_parse)(
		       &rule->pattern, without_quotes(take_until_key(&text)), arena, err) &&
	       (!rule_has_heap(rule->kind) || check_stray_word(rule, err)) &&
	       parse_fields(rule, heap, text, parser) &&
	       set_default(rule, &rule->pointer, FIELD_PTR, 1, err) &&
	       set_default(rule, &rule->size, FIELD_SIZE, rule->kind == RULE_REALLOC ? 2 : 1,
			   err) &&
	       clauses_finish(rule, &parser);
}
