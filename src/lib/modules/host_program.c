#include "modules/host_program.h"

struct host_program host_program = {.fd = -1};
