/*
 * Demangles C++, Rust, D and Fortran symbols, and strips the suffixes that compilers give to
 * clones. Works before libc is initialised. Not for the hit path: demangling a long name takes up
 * to 200 KiB of stack. Only D, and a Rust name in Punycode, make libiberty call malloc.
 */
#pragma once

#include "base/compiler.h"

/* The buffer size for demangle(). A longer name matches no pattern. */
#define DEMANGLE_BYTES 8192

enum demangle_style {
	DEMANGLE_NAME,       /* ns::f<int>;            a::f */
	DEMANGLE_PARAMETERS, /* ns::f<int>(int);       a::f */
	DEMANGLE_FULL,       /* void ns::f<int>(int);  a::f::h0123456789abcdef */
	DEMANGLE_BARE,       /* ns::f, with no template arguments or ABI tags */
};

/* How a compiler-made clone differs from its function, from least to most. */
enum clone_kind {
	CLONE_NONE,
	CLONE_RENAMED,  /* .lto_priv.0, .llvm.123: the same function */
	CLONE_CHANGED,  /* .constprop.0, .isra.0: its arguments may have moved */
	CLONE_FRAGMENT, /* .part.0, .cold: entering it is not a new call */
};

enum mangling {
	MANGLING_NONE,
	MANGLING_CXX,
	MANGLING_RUST_LEGACY,
	MANGLING_RUST_V0,
	MANGLING_D,
	MANGLING_FORTRAN, /* a module's procedure */
};

/* Judges by the symbol's form: it may still be invalid. */
enum mangling symbol_mangling(const char *symbol);

bool symbol_is_mangled(const char *symbol);

/* The length of a symbol without its clone suffixes and @VERSION. `kind` may be NULL. */
size_t symbol_stem(const char *symbol, enum clone_kind *kind);

/*
 * Demangles the symbol's stem into `name`. Returns false if the symbol is not mangled, is invalid
 * or is too long; callers then show it as it is.
 * The result is as untrusted as the symbol.
 */
bool demangle(const char *symbol, enum demangle_style style, char *name, size_t capacity);
