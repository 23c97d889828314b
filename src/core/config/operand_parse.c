#include "config/operand_parse.h"

#include <string.h>

#include "base/ascii.h"
#include "config/register_names.h"

#define EXPECTED_OPERAND "argN, this, result, time, a number, a %%register, *VALUE or strlen(VALUE)"

struct value_text {
	const struct value_parser *parser;
	struct span rest;
	size_t steps; /* nodes and parentheses so far */
};

static bool take_value(struct value_text *text, struct operand *operand, unsigned flags);

static bool take_sign(struct value_text *text, const char *sign)
{
	text->rest = span_trim(text->rest);
	return span_take(&text->rest, sign);
}

/* An identifier, a C++ name with "::", or a number with a fraction. */
static struct span take_name(struct value_text *text)
{
	text->rest = span_trim(text->rest);

	const char *start = text->rest.start;

	while (span_take_identifier(&text->rest).length > 0 &&
	       span_take(&text->rest, ascii_is_digit(*start) ? "." : "::"))
		continue;
	return (struct span){start, (size_t)(text->rest.start - start)};
}

static bool count_step(struct value_text *text)
{
	return ++text->steps <= OPERAND_MAX_NODES ||
	       fail(text->parser->err, "expected at most %d values and operators",
		    OPERAND_MAX_NODES);
}

/* Replaces `operand` by an operator that has it on the left. `right` may be NULL. */
static bool apply(struct value_text *text, struct operand *operand, enum operand_kind kind,
		  const struct operand *right, unsigned flags)
{
	struct operand *sides = arena_alloc(text->parser->arena, 2 * sizeof(*sides));

	if (sides == NULL)
		return fail(text->parser->err, "out of memory");
	sides[0] = *operand;
	sides[1] = right != NULL ? *right : (struct operand){0};
	*operand = (struct operand){
		.kind = kind,
		.is_size = flags & VALUE_IS_SIZE,
		.uses = OPERAND_BIT(kind) | sides[0].uses | sides[1].uses,
		.left = &sides[0],
		.right = right != NULL ? &sides[1] : NULL,
	};
	if (kind == OPERAND_LOAD && (flags & VALUE_LOADS_AT_RETURN))
		operand->uses |= OPERAND_BIT(OPERAND_RESULT);
	return count_step(text);
}

const char *operand_word_near(struct span name)
{
	static const char words[][2][10] = {
		{"result", "result"}, {"retval", "result"}, {"return", "result"}, {"ret", "result"},
		{"time", "time"},     {"duration", "time"}, {"latency", "time"},  {"this", "this"},
		{"self", "this"},     {"strlen", "strlen"}, {"arg1", "arg1"},     {"arg2", "arg2"},
		{"arg3", "arg3"},     {"arg4", "arg4"},
	};
	const char *nearest = NULL;
	size_t least = name.length > 5 ? 3 : 2;

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		const size_t distance = span_distance(name, span_of(words[i][0]));

		if (distance < least) {
			least = distance;
			nearest = words[i][1];
		}
	}
	return nearest;
}

bool operand_fail_for_name(struct span name, struct error *err)
{
	const char *near = operand_word_near(name);

	if (near != NULL)
		return fail(err, "expected " EXPECTED_OPERAND ", not '%.*s'; did you mean %s?",
			    SPAN_SHOWN(name), near);
	return fail(err,
		    "expected " EXPECTED_OPERAND ", not '%.*s'; parameters go by number, as in "
		    "arg1, and a global variable's value is *%.*s",
		    SPAN_SHOWN(name), SPAN_SHOWN(name));
}

static bool read_symbol(const struct value_parser *parser, struct operand *operand,
			struct span name)
{
	struct clauses *clauses = parser->clauses;

	operand->kind = OPERAND_SYMBOL;
	for (; operand->value < clauses->symbol_count; operand->value++)
		if (strlen(clauses->symbols[operand->value]) == name.length &&
		    memcmp(clauses->symbols[operand->value], name.start, name.length) == 0)
			return true;
	if (clauses->symbol_count == CLAUSES_MAX_SYMBOLS)
		return fail(parser->err, "expected at most %d symbols in a SPEC",
			    CLAUSES_MAX_SYMBOLS);
	clauses->symbols[clauses->symbol_count++] =
		arena_text(parser->arena, name.start, name.length);
	return clauses->symbols[operand->value] != NULL || fail(parser->err, "out of memory");
}

static bool read_number(struct operand *operand, struct span name, struct error *err)
{
	uint64_t ns;

	operand->kind = OPERAND_CONSTANT;
	if (span_to_size(name, &operand->value))
		return true;
	if (span_to_time(name, &ns))
		return fail(err, "'%.*s' is a time: compare it with the call's, as in if=time>%.*s",
			    SPAN_SHOWN(name), SPAN_SHOWN(name));
	return fail(err, "expected a number such as 48, 0x30 or 4K, not '%.*s'", SPAN_SHOWN(name));
}

static bool take_negative_number(struct value_text *text, struct operand *operand, unsigned flags)
{
	if (flags & VALUE_IS_SIZE)
		return fail(text->parser->err, "a size cannot be negative");
	if (!read_number(operand, take_name(text), text->parser->err))
		return false;
	operand->value = 0 - operand->value;
	return true;
}

static bool take_named(struct value_text *text, struct operand *operand, struct span name,
		       unsigned flags)
{
	struct error *err = text->parser->err;
	struct span number = name;

	if (name.length == 0)
		return text->rest.length == 0
			       ? fail(err, "expected " EXPECTED_OPERAND " at the end")
			       : fail(err, "expected " EXPECTED_OPERAND ", not '%.*s'",
				      SPAN_SHOWN(text->rest));
	if (ascii_is_digit(name.start[0]))
		return read_number(operand, name, err);
	if (span_is(name, "result") || span_is(name, "time")) {
		operand->kind = span_is(name, "time") ? OPERAND_TIME : OPERAND_RESULT;
		return true;
	}
	if (span_is(name, "word")) {
		operand->kind = OPERAND_CONSTANT;
		operand->value = WORD_BYTES;
		return true;
	}
	if (span_is(name, "this"))
		number = span_of("arg1");
	if (span_take(&number, "arg") && span_to_number(number, &operand->value)) {
		operand->kind = OPERAND_ARGUMENT;
		return (operand->value >= 1 && operand->value <= OPERAND_MAX_ARGUMENT) ||
		       fail(err, "'%.*s' is out of range: expected arg1 to arg%d", SPAN_SHOWN(name),
			    OPERAND_MAX_ARGUMENT);
	}
	operand->value = 0;
	if (span_is(name, "str") || span_is(name, "hex"))
		return fail(err, "%.*s() is no number: it must be all of a key=%s",
			    SPAN_SHOWN(name),
			    span_is(name, "str") ? ", or the left side of == or !=" : "");
	if (take_sign(text, "("))
		return fail(err, "expected str, strlen or hex before '(', not '%.*s'",
			    SPAN_SHOWN(name));
	if (!(flags & VALUE_IS_ADDRESS) || span_is(name, "argN") || span_is(name, "argX"))
		return operand_fail_for_name(name, err);
	return read_symbol(text->parser, operand, name);
}

static unsigned address_flags(unsigned flags)
{
	return (flags & VALUE_LOADS_AT_RETURN) | VALUE_IS_ADDRESS;
}

static bool take_up_to_parenthesis(struct value_text *text, struct operand *operand, unsigned flags)
{
	if (!count_step(text) || !take_value(text, operand, flags))
		return false;
	return take_sign(text, ")") ||
	       fail(text->parser->err, "expected ')' %s%.*s%s",
		    text->rest.length > 0 ? "before '" : "at the end", SPAN_SHOWN(text->rest),
		    text->rest.length > 0 ? "'" : "");
}

static bool take_leaf(struct value_text *text, struct operand *operand, unsigned flags)
{
	if (take_sign(text, "%"))
		return register_parse(operand, take_name(text), text->parser->err);
	if (take_sign(text, "-"))
		return take_negative_number(text, operand, flags);
	return take_named(text, operand, take_name(text), flags);
}

static bool take_primary(struct value_text *text, struct operand *operand, unsigned flags)
{
	if (take_sign(text, "*"))
		return count_step(text) && take_primary(text, operand, address_flags(flags)) &&
		       apply(text, operand, OPERAND_LOAD, NULL, flags);
	if (take_sign(text, "("))
		return take_up_to_parenthesis(text, operand, flags);

	struct value_text ahead = *text;

	if (span_is(take_name(&ahead), "strlen")) {
		*text = ahead;
		return (take_sign(text, "(") ||
			fail(text->parser->err, "expected '(' after strlen")) &&
		       take_up_to_parenthesis(text, operand, address_flags(flags)) &&
		       apply(text, operand, OPERAND_STRLEN, NULL, flags);
	}
	*operand = (struct operand){.is_size = flags & VALUE_IS_SIZE};
	if (!take_leaf(text, operand, flags))
		return false;
	operand->uses = OPERAND_BIT(operand->kind);
	return count_step(text);
}

static bool take_factor(struct value_text *text, struct operand *operand, unsigned flags)
{
	static const char widths[][4] = {
		[WIDTH_U32] = "u32", [WIDTH_I32] = "i32", [WIDTH_U16] = "u16",
		[WIDTH_I16] = "i16", [WIDTH_U8] = "u8",   [WIDTH_I8] = "i8",
	};

	if (!take_primary(text, operand, flags))
		return false;
	if (!take_sign(text, ":"))
		return true;

	const struct span name = take_name(text);

	for (operand->width = WIDTH_U32; operand->width < COUNT_OF(widths); operand->width++)
		if (span_is(name, widths[operand->width]))
			return true;
	return fail(text->parser->err,
		    "expected the width i32, u32, i16, u16, i8 or u8, not '%.*s'; a whole word "
		    "needs none",
		    SPAN_SHOWN(name));
}

static bool take_product(struct value_text *text, struct operand *operand, unsigned flags)
{
	struct operand right;

	if (!take_factor(text, operand, flags))
		return false;
	while (take_sign(text, "*"))
		if (!take_factor(text, &right, flags) ||
		    !apply(text, operand, OPERAND_PRODUCT, &right, flags))
			return false;
	return true;
}

static bool take_value(struct value_text *text, struct operand *operand, unsigned flags)
{
	struct operand right;

	if (!take_product(text, operand, flags))
		return false;
	for (;;) {
		const bool adds = take_sign(text, "+");

		if (!adds && !take_sign(text, "-"))
			return true;
		if (take_sign(text, ">"))
			return fail(text->parser->err,
				    "fields go by offset: write *(arg1+8) for the word 8 bytes in");
		/* An address less a symbol is an offset into that variable. */
		if (!take_product(text, &right, adds ? flags : flags | VALUE_IS_ADDRESS) ||
		    !apply(text, operand, adds ? OPERAND_SUM : OPERAND_DIFFERENCE, &right, flags))
			return false;
	}
}

bool operand_parse(struct operand *operand, struct span text, const struct value_parser *parser)
{
	struct value_text value = {parser, text, 0};

	if (!take_value(&value, operand, parser->flags))
		return false;
	return value.rest.length == 0 ||
	       fail(parser->err, "expected '+', '-', '*' or the next key=value, not '%.*s'",
		    SPAN_SHOWN(value.rest));
}
