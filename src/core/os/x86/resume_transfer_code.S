#include "arch/x86/assembly.h"

#define CFI(...) __VA_ARGS__
#include "os/x86/resume_transfer_code.h"

function resume_transfer
#ifdef __x86_64__
	resume_transfer_x86_64
#else
	resume_transfer_i386
#endif
end_function resume_transfer
