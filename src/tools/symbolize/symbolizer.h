/*
 * Gives a profile's sites and probes their functions, lines and inlined frames: from the names
 * stored in it, or else from the files that it lists, once their build ids agree.
 *
 * The launcher calls namer_advance now and then while the program runs, so that little is left for
 * the end: profile_init, names_init, names_store.
 */
#pragma once

#include "reader/profile.h"

/* Texts are clean, never NULL, and interned in the namer: equal ones are equal pointers. */
struct named_frame {
	const char *name;   /* demangled, or 0xADDRESS@MODULE */
	const char *symbol; /* mangled; the name if there is none */
	const char *file;   /* empty if unknown */
	uint32_t line;      /* 0 if unknown */
	bool is_wrapper;    /* its allocations are charged to its caller */
};

/* What is at one address. The innermost inlined function comes first; there is at least one. */
struct place {
	const struct named_frame *frames;
	uint32_t frame_count;
	const char *module; /* a path, or empty */
};

enum inlined_copies {
	INLINED_UNKNOWN, /* no debug information */
	INLINED_NONE,
	INLINED_SOME, /* their calls are not counted */
};

struct named_probe {
	struct named_frame frame; /* for a timer, the name is "cpu", "wall" or "manual" */
	const char *module;       /* a path, or empty */
	enum inlined_copies inlined;
};

struct names {
	struct place *sites;        /* by the profile's indices */
	struct named_probe *probes; /* likewise */
	const char **warnings;      /* refused probes, changed or missing files, inlined copies */
	size_t warning_count;
	bool files_missing; /* some functions are shown as addresses for that reason */
	struct arena arena;
};

enum naming_effort {
	/*
	 * For the launcher. Unpacking the system's compressed debug files takes longer than many a
	 * run, so their lines are left for the report to add.
	 */
	NAMING_QUICK,
	NAMING_FULL,
};

/* Keeps open files and finished lookups, for any number of profiles. `sysroot` may be NULL. */
struct namer *namer_new(enum naming_effort effort, const char *sysroot);
void namer_free(struct namer *namer);

/* Where the namer's texts are interned. */
struct pool *namer_texts(struct namer *namer);

/*
 * Names what is new in the running profile at `path`. It stops after about `budget_ns`, or after
 * one longer step, and returns whether work is left. An unreadable file has none. A namer follows
 * only one profile in this way.
 */
bool namer_advance(struct namer *namer, const char *path, uint64_t budget_ns);

/* The namer and the profile must outlive the names. */
void names_init(struct names *names, struct namer *namer, const struct profile *profile);
void names_deinit(struct names *names);

/* After names_init: appends the names to the profile's file, which may still have writers. */
bool names_store(struct namer *namer, const struct profile *profile, struct error *err);

/* Returns false to stop. The symbol is raw, and lasts only for the call. */
typedef bool function_visitor(const char *symbol, const struct loaded_file *module, void *context);

/* Visits the function symbols of each of the profile's modules; false if the visitor stopped it. */
bool namer_each_function(struct namer *namer, const struct profile *profile,
			 function_visitor *visit, void *context);

typedef bool symbol_test(const char *symbol, void *context);

/* Whether `test` holds for some function of the profile's modules, even a wholly inlined one. */
bool namer_any_function(struct namer *namer, const struct profile *profile, symbol_test *test,
			void *context);

/* Whether debug information shows an inlined copy of a function that the pattern names. */
bool namer_finds_inlined(struct namer *namer, const struct profile *profile,
			 const struct pattern *pattern);
