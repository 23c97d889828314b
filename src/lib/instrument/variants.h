/*
 * Several symbols can stand for one function of the source: a C++ constructor's or destructor's
 * variants, the thunks that adjust `this`, a compiler's clones and a symbol's versions. A call that
 * passes through more than one of them must count once.
 */
#pragma once

#include "instrument/module_state.h"

/* The demangler refuses longer C++ symbols. */
#define VARIANT_SYMBOL_BYTES 1025

/* Equal for all the symbols of one source function. */
uint32_t variant_hash(const char *symbol);

/* Whether two symbols, less their suffixes, name one source function. */
bool variants_share_source(const char *a, const char *b);

/* For a C++ thunk, writes the symbol of the method that it stands for. Else false. */
bool variant_of_thunk(const char *symbol, char *method, size_t capacity);

/* Notes that calls and jumps from `from` to the match's function continue a call, and begin none.
 */
void variant_add_forwarder(struct instrument_pass *pass, struct rule_match *match,
			   struct extent from);

/*
 * Finds the matches that always hand their call to another of `family`, whose symbols have one
 * hash. Each becomes a forwarder of the other, or is dropped where its call cannot be redirected.
 */
void variants_classify(struct instrument_pass *pass, const struct module *module,
		       struct rule_match *const *family, size_t count);
