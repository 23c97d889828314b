/* Parses the values in a SPEC: arguments, registers, constants, and sums of their products. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "config/rule.h"

#define OPERAND_MAX_ARGUMENT 32

/* Both fail if any of `text` is left over. */
bool operand_parse(struct operand *operand, struct span text, struct error *err);
bool expression_parse(struct expression *expression, struct span text, struct error *err);
