/*
 * The fast interceptors: X(name, signature, mode). interceptors.c defines each, the assembly gives
 * it an entry, and entry_choose picks the first that fits.
 */
#pragma once

#define FAST_INTERCEPTORS_IN(X, suffix, mode)                                                      \
	X(intercept_malloc##suffix, SIGNATURE_MALLOC, mode)                                        \
	X(intercept_realloc##suffix, SIGNATURE_REALLOC, mode)                                      \
	X(intercept_free##suffix, SIGNATURE_FREE, mode)                                            \
	X(intercept_alloc##suffix, SIGNATURE_ANY_ALLOC, mode)

#define FAST_INTERCEPTORS(X)                                                                       \
	FAST_INTERCEPTORS_IN(X, _fast, ACCOUNT_FAST)                                               \
	FAST_INTERCEPTORS_IN(X, _sampled, ACCOUNT_FAST | ACCOUNT_SAMPLED)                          \
	FAST_INTERCEPTORS_IN(X, _scanned, ACCOUNT_FAST | ACCOUNT_SCANNED)                          \
	FAST_INTERCEPTORS_IN(X, _no_stack, ACCOUNT_FAST | ACCOUNT_NO_STACK)
