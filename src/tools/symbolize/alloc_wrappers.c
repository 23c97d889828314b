#include "symbolize/alloc_wrappers.h"

#include "config/pattern.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes != NULL; prefixes++)
		if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

static bool holds_any(const char *text, const char *const *parts)
{
	for (; *parts != NULL; parts++)
		if (strstr(text, *parts) != NULL)
			return true;
	return false;
}

/* These hand the new block to their caller. */
static bool is_c_wrapper(const char *name)
{
	static const char *const names[] = {
		"strdup",
		"strndup",
		"wcsdup",
		"asprintf",
		"vasprintf",
		"vasprintf_internal",
		"asprintf_chk",
		"vasprintf_chk",
		"reallocarray",
		"libc_reallocarray",
		"getline",
		"getdelim",
		"IO_getdelim",
		/* The loader has inline ones of its own. */
		"malloc",
		"calloc",
		"realloc",
	};

	name += strspn(name, "_");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (name[0] == names[i][0] && strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static bool is_cxx_runtime(const struct loaded_file *module)
{
	static const char *const modules[] = {"libstdc++.so", "libc++.so", "libc++abi.so", NULL};

	return starts_with_any(module->name, modules);
}

static bool is_cxx_wrapper(const struct named_frame *frame, const struct loaded_file *module)
{
	static const char *const names[] = {"std::", "__gnu_cxx::", "operator new", NULL};

	/* Only its path gives away a template that was inlined for a local type. */
	return starts_with_any(frame->name, names) || is_cxx_runtime(module) ||
	       strstr(frame->file, "/include/c++/") != NULL;
}

static bool is_rust_symbol(const char *symbol)
{
	return symbol_mangling(symbol) == MANGLING_RUST_LEGACY ||
	       symbol_mangling(symbol) == MANGLING_RUST_V0;
}

/* <T as Trait>::f belongs to T's crate, or to the trait's if T is generic or primitive. */
static const char *rust_owner(const char *name)
{
	if (name[0] != '<')
		return name;
	const char *trait = strstr(name, " as ");
	const char *path = strstr(name, "::");

	if (trait != NULL && path != NULL && trait < path)
		return trait + strlen(" as ");
	name += strspn(name, "<&[");
	return strncmp(name, "mut ", 4) == 0 ? name + 4 : name;
}

static bool is_rust_wrapper(const struct named_frame *frame)
{
	static const char *const shims[] = {"__rust_", "__rdl_", "__rg_", "__rustc", NULL};
	static const char *const crates[] = {"alloc::", "core::", "std::", "hashbrown::", NULL};
	static const char *const paths[] = {"library/alloc/src/", "library/core/src/",
					    "library/std/src/", "/hashbrown-", NULL};

	return starts_with_any(frame->name, shims) ||
	       (frame->file[0] != '\0' && holds_any(frame->file, paths)) ||
	       (is_rust_symbol(frame->symbol) && starts_with_any(rust_owner(frame->name), crates));
}

/* Whether the lambda whose name ends at `mark` is declared in a standard library. */
static bool is_standard_lambda(const char *name, const char *mark)
{
	static const char *const scopes[] = {"std::", "__gnu_cxx::", NULL};
	size_t depth = 0;

	for (; mark > name; mark--) {
		if (strchr(">)}", mark[-1]) != NULL)
			depth++;
		else if (strchr("<({", mark[-1]) != NULL ? depth-- == 0
							 : depth == 0 && mark[-1] == ',')
			break;
	}
	return starts_with_any(mark + strspn(mark, " "), scopes);
}

/*
 * Without debug information, code that was inlined has no frame. So the user's own code is in a
 * library function that exists only to call it, or whose template arguments name their lambda.
 */
static bool holds_users_code(const struct named_frame *frame)
{
	static const char *const invokers[] = {">::_M_run()",
					       ">::_M_invoke(",
					       "::__thread_proxy<",
					       "::__policy_invoker<",
					       "::__rust_begin_short_backtrace",
					       "{vtable.shim}",
					       "{shim:vtable",
					       NULL};
	static const char *const lambdas[] = {"{lambda(", "$_"}; /* gcc's and clang's */
	/* These allocate room for a lambda, and do not run it. */
	static const char *const storers[] = {"::_M_manager(",
					      "::_Base_manager<",
					      ">::function<",
					      "::thread::thread<",
					      "allocat",
					      "::make_",
					      NULL};

	if (frame->file[0] != '\0' ||
	    (holds_any(frame->name, storers) && !holds_any(frame->name, invokers)))
		return false;
	for (size_t i = 0; i < COUNT_OF(lambdas); i++)
		for (const char *at = frame->name; (at = strstr(at, lambdas[i])) != NULL; at++)
			if (!is_standard_lambda(frame->name, at))
				return true;
	return holds_any(frame->name, invokers);
}

static bool matches_rule(const struct pattern *pattern, const struct named_frame *frame,
			 const struct loaded_file *module)
{
	const bool named = pattern->kind == PATTERN_ADDRESS
				   ? strncmp(frame->name, "0x", 2) == 0 &&
					     strtoull(frame->name, NULL, 16) == pattern->address
				   : pattern_match_symbol(pattern, frame->symbol) != MATCH_NONE;

	return named && loaded_file_matches(module, pattern);
}

bool frame_is_wrapper(const struct named_frame *frame, const struct loaded_file *module,
		      const struct options *options)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].kind == RULE_WRAPPER &&
		    matches_rule(&options->rules[i].pattern, frame, module))
			return true;
	return is_c_wrapper(frame->name) ||
	       ((is_cxx_wrapper(frame, module) || is_rust_wrapper(frame)) &&
		(is_cxx_runtime(module) || !holds_users_code(frame)));
}
