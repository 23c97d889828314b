#include "sigtrap/guard_mask.h"

#include "base/hit_path.h"

bool guard_translates_masks;
