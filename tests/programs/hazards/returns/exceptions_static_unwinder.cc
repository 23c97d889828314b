/*
 * The same with the unwinder linked into the program.
 * cflags: -static-libgcc -static-libstdc++
 * trapprof: --func=target* --time
 * may-lose: untimed=75
 */
#include "exceptions.cc"
