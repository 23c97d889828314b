/* The registers that a SPEC may name. Each processor's folder implements this. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "config/rule.h"

/* Sets the operand's kind, width and value from a register's name, given without its '%'. */
bool register_parse(struct operand *operand, struct span name, struct error *err);
