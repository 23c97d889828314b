#include "session/clock.h"

#include "base/hit_path.h"

struct tick_clock tick_clock;
