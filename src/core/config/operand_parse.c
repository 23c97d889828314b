#include "config/operand_parse.h"

#include "config/register_names.h"

#define EXPECTED_OPERAND "argN, this, a number, a %%register or strlen(argN)"

static bool take_symbol(struct span *text, const char *symbol)
{
	*text = span_trim(*text);
	return span_take(text, symbol);
}

static struct span take_name(struct span *text)
{
	*text = span_trim(*text);
	return span_take_identifier(text);
}

static bool take_place(struct operand *operand, struct span *text, struct error *err)
{
	if (take_symbol(text, "%"))
		return register_parse(operand, take_name(text), err);

	const struct span name = take_name(text);
	struct span number = name;

	if (name.length == 0 && text->length == 0)
		return fail(err, "expected " EXPECTED_OPERAND " at the end");
	operand->kind = OPERAND_ARGUMENT;
	if (span_is(name, "this")) {
		operand->value = 1;
		return true;
	}
	if (span_take(&number, "arg") && span_to_number(number, &operand->value))
		return (operand->value >= 1 && operand->value <= OPERAND_MAX_ARGUMENT) ||
		       fail(err, "'%.*s' is out of range: expected arg1 to arg%d", SPAN_SHOWN(name),
			    OPERAND_MAX_ARGUMENT);
	operand->kind = OPERAND_CONSTANT;
	return span_to_size(name, &operand->value) ||
	       fail(err, "expected " EXPECTED_OPERAND ", not '%.*s'",
		    SPAN_SHOWN(name.length > 0 ? name : *text));
}

static bool take_width(struct operand *operand, struct span *text, struct error *err)
{
	if (!take_symbol(text, ":"))
		return true;

	const struct span name = take_name(text);

	if (!span_is(name, "i32") && !span_is(name, "u32"))
		return fail(err, "expected the width i32 or u32, not '%.*s'", SPAN_SHOWN(name));
	operand->width = span_is(name, "i32") ? WIDTH_I32 : WIDTH_U32;
	return true;
}

static bool take_operand(struct operand *operand, struct span *text, struct error *err)
{
	*operand = (struct operand){.is_strlen = take_symbol(text, "strlen")};
	if (!operand->is_strlen)
		return take_place(operand, text, err) && take_width(operand, text, err);
	if (!take_symbol(text, "("))
		return fail(err, "expected '(' after strlen");
	if (take_symbol(text, "result"))
		operand->kind = OPERAND_RESULT;
	else if (!take_place(operand, text, err))
		return false;
	if (operand->kind == OPERAND_CONSTANT)
		return fail(err, "expected an argument, a register or result inside strlen()");
	return take_symbol(text, ")") || fail(err, "expected ')' after strlen's argument");
}

bool operand_parse(struct operand *operand, struct span text, struct error *err)
{
	if (!take_operand(operand, &text, err))
		return false;
	text = span_trim(text);
	return text.length == 0 ||
	       fail(err, "expected a single value, but '%.*s' follows it", SPAN_SHOWN(text));
}

bool expression_parse(struct expression *expression, struct span text, struct error *err)
{
	bool starts_term = true;

	*expression = (struct expression){0};
	while (expression->count < EXPRESSION_OPERANDS) {
		struct operand *operand = &expression->operands[expression->count++];

		if (!take_operand(operand, &text, err))
			return false;
		operand->starts_term = starts_term;
		starts_term = take_symbol(&text, "+");
		if (operand->kind == OPERAND_RESULT) {
			if (expression->measures_result || !operand->starts_term ||
			    (!starts_term && take_symbol(&text, "*")))
				return fail(err, "expected strlen(result) once, and in no product");
			expression->measures_result = true;
		}
		if (!starts_term && !take_symbol(&text, "*"))
			return text.length == 0 ||
			       fail(err, "expected '+', '*' or the next key=value, not '%.*s'",
				    SPAN_SHOWN(text));
	}
	return fail(err, "expected at most %d values", EXPRESSION_OPERANDS);
}
