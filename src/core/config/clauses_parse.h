/* Parses a SPEC's if= and key=, and plans which values are read before the call and which after. */
#pragma once

#include "config/operand_parse.h"
#include "config/rule.h"

/* Both add to `parser->clauses`. */
bool clauses_parse_condition(struct span text, const struct value_parser *parser);
bool clauses_parse_key(struct span text, const struct value_parser *parser);

/* Call it once all the values are parsed. Sets `rule->uses`, and `rule->clauses` if it needs any.
 */
bool clauses_finish(struct rule *rule, const struct value_parser *parser);

/* Drops a pair of quotes that encloses the whole text. */
struct span without_quotes(struct span text);
