/*
 * The few forms of `grep -E` that PCRE2 refuses or reads otherwise: \< \> \` \', {,N}, [[.x.]],
 * a ) with no (, and a repeated repetition, as in a pasted `char**` or `operator++`.
 */
#pragma once

/* A copy in which those forms are spelled so that they keep grep's meaning. Free it. */
char *grep_syntax_to_pcre(const char *text);
