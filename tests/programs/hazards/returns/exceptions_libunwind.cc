/*
 * The same with libunwind as the unwinder, which reads a frame's identity differently.
 * bits: 64
 * cflags: -Wl,--no-as-needed -l:libunwind.so.8
 * trapprof: --func=target* --time
 * may-lose: untimed=75
 */
#include "exceptions.cc"
