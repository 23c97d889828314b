#include "script/script.h"

#include "base/hit_path.h"

const struct script_language *script_language;
