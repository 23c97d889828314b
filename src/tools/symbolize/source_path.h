/* The paths of source files, as reports show them. */
#pragma once

/*
 * Joins the parts from the last absolute one on, and removes `.`, `DIR/..` and doubled slashes. The
 * first two parts may be NULL or empty. Free the result.
 */
char *source_path_join(const char *outer, const char *inner, const char *name);
