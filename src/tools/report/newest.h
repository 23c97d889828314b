/* The profile that is read when none is named. */
#pragma once

/* The path of the newest one in the current directory but `other`, or NULL. Free the result. */
char *newest_profile(const char *other);
