/* What the library knows of glibc beyond its public interface. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

/* Signals that glibc reserves. It lets no program handle, block or wait for them. */
#define GLIBC_CANCEL_SIGNAL 32
#define GLIBC_SETXID_SIGNAL 33

/* Exported functions that glibc calls itself at moments for which it offers no callback. */
#define GLIBC_AT_THREAD_START "__ctype_init"
#define GLIBC_AT_THREAD_END "__call_tls_dtors"
#define GLIBC_BEFORE_FORCED_UNWIND "__libc_unwind_link_get"
/* sigwait and sigwaitinfo call this one too. */
#define GLIBC_SIGTIMEDWAIT (WORD_BYTES == 4 ? "__sigtimedwait64" : "sigtimedwait")
