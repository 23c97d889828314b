/* Demangling for reports, which unlike the library can afford symbols of any length. */
#pragma once

/* The name with its parameters; NULL if the symbol is not mangled, or is invalid. Free it. */
char *demangle_whole(const char *symbol);
