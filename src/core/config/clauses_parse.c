#include "config/clauses_parse.h"

#include <string.h>

#define FIXED_KINDS                                                                                \
	(OPERAND_BIT(OPERAND_CONSTANT) | OPERAND_BIT(OPERAND_SYMBOL) | OPERAND_BIT(OPERAND_SUM) |  \
	 OPERAND_BIT(OPERAND_DIFFERENCE) | OPERAND_BIT(OPERAND_PRODUCT))

struct span without_quotes(struct span text)
{
	if (text.length >= 2 && (text.start[0] == '"' || text.start[0] == '\'') &&
	    text.start[text.length - 1] == text.start[0])
		return (struct span){text.start + 1, text.length - 2};
	return text;
}

static bool parse_with(struct operand *operand, struct span text, const struct value_parser *parser,
		       unsigned flags)
{
	struct value_parser own = *parser;

	own.flags = flags;
	return operand_parse(operand, text, &own);
}

/* If the text is name(VALUE), leaves "(VALUE)". */
static bool take_function(struct span *text, const char *name)
{
	struct span rest = span_trim(*text);

	if (!span_is(span_take_identifier(&rest), name))
		return false;
	rest = span_trim(rest);
	if (rest.length == 0 || rest.start[0] != '(')
		return false;
	*text = rest;
	return true;
}

bool clauses_parse_key(struct span text, const struct value_parser *parser)
{
	struct clauses *clauses = parser->clauses;

	if (take_function(&text, "str"))
		clauses->key_kind = KEY_STRING;
	else
		clauses->key_kind = take_function(&text, "hex") ? KEY_HEX : KEY_NUMBER;
	return parse_with(&clauses->key, text, parser,
			  clauses->key_kind == KEY_STRING ? VALUE_IS_ADDRESS : 0);
}

/* Splits A<B at its operator. Leaves B in `text`. */
static bool take_left_side(struct span *text, struct span *left, unsigned *holds_if,
			   struct error *err)
{
	static const struct {
		char text[3];
		unsigned holds_if;
	} operators[] = {
		{"<=", COMPARE_LESS | COMPARE_EQUAL},
		{">=", COMPARE_GREATER | COMPARE_EQUAL},
		{"==", COMPARE_EQUAL},
		{"!=", COMPARE_LESS | COMPARE_GREATER},
		{"<", COMPARE_LESS},
		{">", COMPARE_GREATER},
	};

	*left = (struct span){text->start, 0};
	while (left->length < text->length &&
	       (strchr("<>=!", text->start[left->length]) == NULL ||
		(left->length > 0 && memcmp(&text->start[left->length - 1], "->", 2) == 0)))
		left->length++;
	*text = span_after(*text, left->length);
	*left = span_trim(*left);
	for (size_t i = 0; i < COUNT_OF(operators); i++) {
		*holds_if = operators[i].holds_if;
		if (span_take(text, operators[i].text))
			return true;
	}
	if (text->length > 0 && text->start[0] == '=')
		return fail(err, "expected <, <=, >, >=, == or !=; did you mean %.*s=%.*s?",
			    SPAN_SHOWN(*left), SPAN_SHOWN(*text));
	return fail(
		err,
		"expected a comparison such as %.*s!=0; in a shell, quote a SPEC that has < or >",
		SPAN_SHOWN(left->length > 0 ? *left : span_of("arg1")));
}

static bool parse_match(struct condition *condition, struct span address, struct span glob,
			const struct value_parser *parser)
{
	if (condition->holds_if != COMPARE_EQUAL &&
	    condition->holds_if != (COMPARE_LESS | COMPARE_GREATER))
		return fail(parser->err, "expected == or != between a string and its glob");
	glob = without_quotes(glob);
	condition->glob = arena_text(parser->arena, glob.start, glob.length);
	return (condition->glob != NULL || fail(parser->err, "out of memory")) &&
	       parse_with(&condition->left, address, parser, VALUE_IS_ADDRESS);
}

static bool parse_side(struct operand *operand, struct span text, struct span other_side,
		       const struct value_parser *parser)
{
	uint64_t number;

	if (span_is(other_side, "time") && span_to_time(text, &number)) {
		*operand = (struct operand){.kind = OPERAND_CONSTANT,
					    .uses = OPERAND_BIT(OPERAND_CONSTANT),
					    .value = MIN_OF(number, INT64_MAX)};
		return true;
	}
	if (span_is(other_side, "time") && span_to_size(text, &number))
		return fail(parser->err, "expected a time in ns, us, ms, s, m or h, such as 2ms");
	return parse_with(operand, text, parser, VALUE_IS_ADDRESS);
}

static bool parse_comparison(struct condition *condition, struct span left, struct span right,
			     const struct value_parser *parser)
{
	if (memchr(right.start, '&', right.length) || memchr(right.start, '|', right.length))
		return fail(parser->err,
			    "expected one comparison: repeat if= for several that must all hold, "
			    "or repeat the whole SPEC for alternatives");
	if (right.length > 0 && (right.start[0] == '"' || right.start[0] == '\''))
		return fail(parser->err, "to compare a string, write str(%.*s)", SPAN_SHOWN(left));
	if (!parse_side(&condition->left, left, right, parser))
		return false;
	/* In `reslt<0` a misspelt word would pass for a symbol. */
	if (condition->left.kind == OPERAND_SYMBOL && right.length > 0 &&
	    (right.start[0] == '-' || (right.start[0] >= '0' && right.start[0] <= '9')))
		return operand_fail_for_name(
			span_of(parser->clauses->symbols[condition->left.value]), parser->err);
	return parse_side(&condition->right, right, left, parser) &&
	       (((condition->left.uses | condition->right.uses) & ~FIXED_KINDS) != 0 ||
		fail(parser->err, "this is the same for every call: compare an argument, result, "
				  "time or *VALUE"));
}

bool clauses_parse_condition(struct span text, const struct value_parser *parser)
{
	struct clauses *clauses = parser->clauses;
	struct span left;

	if (clauses->condition_count == CLAUSES_MAX_CONDITIONS)
		return fail(parser->err, "expected at most %d conditions", CLAUSES_MAX_CONDITIONS);

	struct condition *condition = &clauses->conditions[clauses->condition_count++];

	if (!take_left_side(&text, &left, &condition->holds_if, parser->err))
		return false;
	text = span_trim(text);
	if (!(take_function(&left, "str") ? parse_match(condition, left, text, parser)
					  : parse_comparison(condition, left, text, parser)))
		return false;
	condition->needs_return =
		operand_needs_return(&condition->left) || operand_needs_return(&condition->right);
	return true;
}

/*
 * Prepares a tree for evaluation after the return. The arguments are gone by then, and memory may
 * have changed, so each largest subtree that can be read at the entry is saved there.
 */
static bool save_entry_values(struct operand *operand, const struct value_parser *parser)
{
	struct clauses *clauses = parser->clauses;

	if (operand == NULL || (operand->uses & ~FIXED_KINDS) == 0)
		return true;
	if (operand_needs_return(operand))
		return save_entry_values((struct operand *)operand->left, parser) &&
		       save_entry_values((struct operand *)operand->right, parser);
	if (clauses->saved_count == CLAUSES_MAX_SAVED)
		return fail(parser->err, "expected at most %d values beside result and time",
			    CLAUSES_MAX_SAVED);
	clauses->saved[clauses->saved_count] = *operand;
	*operand = (struct operand){
		.kind = OPERAND_SAVED, .uses = operand->uses, .value = clauses->saved_count++};
	return true;
}

static bool save_if_split(struct operand *operand, const struct value_parser *parser)
{
	return !operand_needs_return(operand) || save_entry_values(operand, parser);
}

static bool save_for_condition(struct condition *condition, const struct value_parser *parser)
{
	const struct clauses *clauses = parser->clauses;
	size_t saved = clauses->saved_count;

	if (!save_entry_values(&condition->left, parser) ||
	    !save_entry_values(&condition->right, parser))
		return false;
	for (; saved < clauses->saved_count; saved++)
		condition->has_saved_load |=
			(clauses->saved[saved].uses & OPERAND_BIT(OPERAND_LOAD)) != 0;
	return true;
}

static bool plan_evaluation(struct rule *rule, const struct value_parser *parser)
{
	struct clauses *clauses = parser->clauses;
	bool is_good = true;

	clauses->decides_at_return = operand_needs_return(&clauses->key);
	for (size_t i = 0; i < clauses->condition_count; i++) {
		struct condition *condition = &clauses->conditions[i];

		clauses->decides_at_return |= condition->needs_return;
		if (condition->needs_return)
			is_good &= save_for_condition(condition, parser);
	}
	for (size_t i = 0; i < clauses->block_count; i++)
		is_good &= save_entry_values(&clauses->blocks[i], parser);
	if (clauses->decides_at_return || operand_needs_return(&clauses->sum))
		is_good &= save_entry_values(&clauses->sum, parser);
	return is_good && save_entry_values(&clauses->failure, parser) &&
	       save_if_split(&clauses->key, parser) && save_if_split(&rule->size, parser) &&
	       save_if_split(&rule->pool, parser);
}

static unsigned kinds_used(const struct rule *rule, const struct clauses *clauses)
{
	unsigned uses = rule->size.uses | rule->pointer.uses | rule->next.uses | rule->pool.uses |
			rule->result.uses | clauses->key.uses | clauses->sum.uses |
			clauses->failure.uses;

	for (size_t i = 0; i < clauses->condition_count; i++)
		uses |= clauses->conditions[i].left.uses | clauses->conditions[i].right.uses;
	for (size_t i = 0; i < clauses->block_count; i++)
		uses |= clauses->blocks[i].uses;
	return uses;
}

bool clauses_finish(struct rule *rule, const struct value_parser *parser)
{
	const unsigned need_clauses = OPERAND_BIT(OPERAND_RESULT) | OPERAND_BIT(OPERAND_TIME) |
				      OPERAND_BIT(OPERAND_SYMBOL) | OPERAND_BIT(OPERAND_LOAD);
	const struct clauses *clauses = parser->clauses;

	rule->uses = kinds_used(rule, clauses);
	if ((rule->uses & need_clauses) == 0 && clauses->text[0] == '\0' &&
	    clauses->failure.kind == OPERAND_NONE && clauses->block_count == 0)
		return true;
	if (!plan_evaluation(rule, parser))
		return false;
	if (clauses->decides_at_return &&
	    (rule->kind == RULE_RESET || rule->next.kind != OPERAND_NONE ||
	     rule->pointer.kind == OPERAND_UNKNOWN))
		return fail(parser->err,
			    "this frees many blocks as the call begins, so its if= and "
			    "key= can use neither result nor time");

	struct clauses *kept = arena_alloc(parser->arena, sizeof(*kept));

	if (kept == NULL)
		return fail(parser->err, "out of memory");
	*kept = *clauses;
	rule->clauses = kept;
	return true;
}
