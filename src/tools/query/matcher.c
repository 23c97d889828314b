#include "query/matcher.h"

#include "query/grep_syntax.h"
#include "util/xalloc.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#define DFA_WORKSPACE 4096

bool matcher_init(struct matcher *matcher, const char *option, const char *text, struct error *err)
{
	PCRE2_UCHAR reason[256];
	PCRE2_SIZE offset = 0;
	int status = 0;

	*matcher = (struct matcher){0};
	if (text == NULL)
		return true;
	AUTO(memory_release) char *pattern = grep_syntax_to_pcre(text);

	matcher->code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
				      PCRE2_UTF | PCRE2_UCP, &status, &offset, NULL);
	if (matcher->code != NULL) {
		matcher->text = text;
		matcher->scratch = memory_checked(pcre2_match_data_create(1, NULL));
		return true;
	}
	pcre2_get_error_message(status, reason, sizeof(reason));
	return fail(err,
		    "--%s=%s is not a regular expression: %s; write \\ before a literal ( [ or *",
		    option, text, (const char *)reason);
}

void matcher_deinit(struct matcher *matcher)
{
	pcre2_code_free(matcher->code);
	pcre2_match_data_free(matcher->scratch);
	*matcher = (struct matcher){0};
}

bool matcher_matches(const struct matcher *matcher, const char *name)
{
	int workspace[DFA_WORKSPACE];

	if (matcher->text == NULL)
		return false;
	if (strcmp(matcher->text, name) == 0)
		return true;
	/* Backtracking can take exponential time, so it is only for what the DFA lacks: \1. */
	const int status = pcre2_dfa_match(matcher->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED,
					   0, PCRE2_DFA_SHORTEST, matcher->scratch, NULL, workspace,
					   COUNT_OF(workspace));

	if (status >= PCRE2_ERROR_NOMATCH)
		return status >= 0;
	return pcre2_match(matcher->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
			   matcher->scratch, NULL) >= 0;
}
