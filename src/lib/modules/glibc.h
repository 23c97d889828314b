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
/* The same for a static glibc, and for the libpthread of one before 2.34. */
#define GLIBC_UNWINDS_THREAD "__pthread_unwind"
/* It came in glibc 2.35, with the loader's list of namespaces. */
#define GLIBC_SIGN_OF_NAMESPACE_LIST "_dl_find_object"
/* sigwait and sigwaitinfo call this one too. */
#define GLIBC_SIGTIMEDWAIT (WORD_BYTES == 4 ? "__sigtimedwait64" : "sigtimedwait")
