/*
 * The names of D, Fortran, Nim and Rust functions as their source has them. Each function writes a
 * NUL-terminated name, or returns false if the symbol is of another kind or the name does not fit.
 */
#pragma once

#include "base/compiler.h"

/* _D4shop8makeNodeFiZv is shop.makeNode(int). Calls malloc. Not thread-safe. */
bool source_name_of_d(const char *symbol, char *name, size_t capacity);

/* Removes parameters and template arguments in place: shop.make!(int).make(int) is shop.make. */
void source_name_shorten_d(char *name);

/* gfortran's __shop_MOD_make_node is shop::make_node. */
bool source_name_of_fortran(const char *symbol, char *name, size_t capacity);

/* makeNode__shop_12 is shop.makeNode. A C symbol could look the same, so the caller must judge. */
bool source_name_of_nim(const char *symbol, char *name, size_t capacity);

/*
 * Rewrites a demangled Rust name in place, to a form that is the same under the legacy and the v0
 * mangling: <shop::Cart<u8>>::add and shop::<impl shop::Cart<T>>::add both become shop::Cart::add.
 */
void source_name_unify_rust(char *name);
