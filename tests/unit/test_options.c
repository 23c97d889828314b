#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "config/patch_set.h"
#include "config/pattern.h"
#include "config/spec.h"
#include "run_case.h"

static struct options options;
static struct error err;

#define MUST(call) ck_assert_msg((call), "%s", err.text)
#define MUST_SAY(part) ck_assert_msg(strstr(err.text, (part)) != NULL, "%s", err.text)

static bool parse(const char *text)
{
	options_deinit(&options);
	options_init(&options);
	return options_parse_text(&options, text, &err) && options_finish(&options, &err);
}

/* The file is gone afterwards. */
static bool parse_file(const void *bytes, size_t size)
{
	const int fd = memfd_create("patches", 0);
	char text[64];

	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	(void)snprintf(text, sizeof(text), "--patches=/proc/self/fd/%d", fd);

	const bool is_good = parse(text);

	close(fd);
	return is_good;
}

static void print_operand(FILE *out, const char *before, const struct operand *operand)
{
	static const char *const kinds[] = {"",        "",       "arg",     "reg",
					    "foreign", "result", "unknown", "time",
					    "symbol",  "saved",  "*",       "strlen "};
	static const char *const widths[] = {"", ":u32", ":i32", ":u16", ":i16", ":u8", ":i8"};
	static const char *const signs[] = {"+", "-", "*"};

	if (operand->kind == OPERAND_NONE)
		return;
	(void)fputs(before, out);
	if (operand->right != NULL) {
		print_operand(out, "(", operand->left);
		print_operand(out, signs[operand->kind - OPERAND_SUM], operand->right);
		(void)fputc(')', out);
	} else if (operand->left != NULL) {
		print_operand(out, kinds[operand->kind], operand->left);
	} else {
		(void)fprintf(out, "%s%lld", kinds[operand->kind], (long long)operand->value);
	}
	(void)fputs(widths[operand->width], out);
}

static void print_clauses(FILE *out, const struct clauses *clauses)
{
	static const char *const signs[] = {"", "<", "==", "<=", ">", "!=", ">="};
	static const char *const keys[] = {"", " key=", " key=hex ", " key=str ", ""};

	for (size_t i = 0; i < clauses->condition_count; i++) {
		const struct condition *condition = &clauses->conditions[i];

		print_operand(out, " if=", &condition->left);
		print_operand(out, signs[condition->holds_if], &condition->right);
		if (condition->glob != NULL)
			(void)fprintf(out, "%s'%s'", signs[condition->holds_if], condition->glob);
	}
	print_operand(out, keys[clauses->key_kind], &clauses->key);
	(void)fputs(clauses->key_kind == KEY_INHERITED ? " key=inherited" : "", out);
	print_operand(out, " sum=", &clauses->sum);
	print_operand(out, " fail=", &clauses->failure);
	for (size_t i = 0; i < clauses->block_count; i++)
		print_operand(out, " block=", &clauses->blocks[i]);
	for (size_t i = 0; i < clauses->saved_count; i++)
		print_operand(out, " saves ", &clauses->saved[i]);
	for (size_t i = 0; i < clauses->symbol_count; i++)
		(void)fprintf(out, " names %s", clauses->symbols[i]);
}

/* The rules in a canonical form, which lasts until the next call. */
static const char *described(const struct options *of)
{
	static char text[1 << 18];
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (size_t index = 0; index < of->rule_count; index++) {
		const struct rule *rule = &of->rules[index];

		(void)fprintf(out, "%s [%s]", rule_kind_name(rule->kind), rule->pattern.text);
		print_operand(out, " ptr=", &rule->pointer);
		print_operand(out, " size=", &rule->size);
		print_operand(out, " next=", &rule->next);
		print_operand(out, " pool=", &rule->pool);
		print_operand(out, " result=", &rule->result);
		if (rule->clauses != NULL)
			print_clauses(out, rule->clauses);
		if (rule_has_heap(rule->kind))
			(void)fprintf(out, " %s%s", of->heaps[rule->heap].name,
				      of->heaps[rule->heap].collected ? " collected" : "");
		(void)fprintf(out, "%s;", rule->optional ? "?" : "");
	}
	(void)fputc('\0', out);
	(void)fclose(out);
	return text;
}

_Static_assert(CPU_AX == 0 && CPU_DI == 5, "the table below gives registers by number");

static const char *const good_specs[][2] = {
	{"--alloc=get --free put", "alloc [get] size=arg1 custom;free [put] ptr=arg1 custom;"},
	{"--realloc=grow", "realloc [grow] ptr=arg1 size=arg2 custom;"},
	{"--alloc='get size=arg2*arg7+16 pool=this' --reset='clear pool=arg1'",
	 "alloc [get] size=((arg2*arg7)+16) pool=arg1 custom;reset [clear] pool=arg1 custom;"},
	{"--alloc='dup SIZE = StrLen( Arg1 ) + 1  Heap=Strings'",
	 "alloc [dup] size=(strlen arg1+1) strings;"},
	{"--alloc='get size=arg3:i32 result=*arg1'",
	 "alloc [get] size=arg3:i32 result=arg1 custom;"},
	{"--alloc='get size=%eax*%rdi+%r9d:i32'",
	 "alloc [get] size=((reg0:u32*reg5)+reg9:i32) custom;"},
	{"--alloc='format size=1+strlen(result)' --free='put_all ptr=arg2 next=arg1'",
	 "alloc [format] size=(1+strlen result0) custom;free [put_all] ptr=arg2 next=arg1 custom;"},
	{"--realloc='stretch result=size' --free='sweep ptr=unknown'",
	 "realloc [stretch] ptr=arg1 size=arg2 result=result0 custom;"
	 "free [sweep] ptr=unknown0 custom;"},
	{"--alloc='0x1f@lua size=4K'", "alloc [0x1f@lua] size=4096 custom;"},
	{"--alloc='Pool::operator new[](unsigned long, int) size=arg1'",
	 "alloc [Pool::operator new[](unsigned long, int)] size=arg1 custom;"},
	{"--func='bool operator==<int>(A, A)' --func=\"a b\"\\ c",
	 "func [bool operator==<int>(A, A)];func [a b c];"},
	{"--func='open key=str(arg1) if=result:i32<0'",
	 "func [open] if=result0:i32<0 key=str arg1;"},
	{"--func='write KEY=Arg1:i32 sum=RESULT'", "func [write] key=arg1:i32 sum=result0;"},
	{"--func='f if=time > 1.5 ms if=2us<=time key=hex(this)'",
	 "func [f] if=time0>1500000 if=2000<=time0 key=hex arg1;"},
	{"--func='read if=result < arg3-1 if=arg2 + arg1 != -4 sum=arg3'",
	 "func [read] if=result0<saved0 if=(arg2+arg1)!=-4 sum=saved1 saves (arg3-1) saves arg3;"},
	{"--func='f if=str(arg1)==\"a b=* #\" if=str(*arg2) != *.so'",
	 "func [f] if=arg1=='a b=* #' if=*arg2!='*.so';"},
	{"--func='f key=**arg1:u8*2+*(arg2+8):i16'", "func [f] key=((**arg1:u8*2)+*(arg2+8):i16);"},
	{"--alloc='palloc pool=*Current key=str(*(*Current+56))' --realloc=repalloc",
	 "alloc [palloc] size=arg1 pool=*symbol0 key=str *(*symbol0+56) names Current custom;"
	 "realloc [repalloc] ptr=arg1 size=arg2 key=inherited custom;"},
	{"--alloc='get size=*(result-8)*arg2 fail=ns::none' --free='put ptr=*arg1 if=result==0'",
	 "alloc [get] size=(*(result0-8)*saved0) fail=symbol0 saves arg2 names ns::none custom;"
	 "free [put] ptr=*arg1 if=result0==0 custom;"},
	{"--alloc='pipe size=1 result=*arg1:i32 result=*(arg1+4):i32'",
	 "alloc [pipe] size=1 block=*saved0:i32 block=*saved1:i32 saves arg1 saves (arg1+4) "
	 "custom;"},
	{"--alloc='get sum=arg2'",
	 "alloc [get] size=arg1 sum=arg2 custom;func [get] size=arg1 sum=arg2?;"},
	{"--calls --calls=libc", "calls [*];calls [*@libc];"},
	{"--cpu --start-at=go --within=f", "start-at [go];within [f];"},
};

START_TEST(specs_become_rules)
{
	MUST(parse(good_specs[_i][0]));
	ck_assert_str_eq(described(&options), good_specs[_i][1]);
}
END_TEST

static const char *const bad_options[][2] = {
	{"--fucn=f", "did you mean --func?"},
	{"--freq=5", "did you mean --frequency?"},
	{"-objects", "did you mean --objects?"},
	{"--zzzzzz", "--help"},
	{"--func", "--func=SPEC"},
	{"--func --cpu", "--func=SPEC"},
	{"--cpu=1", "takes no value"},
	{"--cpu --frequency=0", "from 1 to 4000"},
	{"--cpu --frequency=4001", "from 1 to 4000"},
	{"--frequency=10", "needs --cpu or --wall"},
	{"--depth=4097", "from 1 to 4096"},
	{"--depth=-1", "from 1 to 4096"},
	{"--every=18446744073709551617", "whole number"},
	{"--sample-bytes=1.5", "such as 512K"},
	{"--max-size=17G", "from 64K to 16G"},
	{"--engine=fast", "auto|jump|trap|leapfrog"},
	{"--signal=KILL", "has a job"},
	{"--signal=5", "has a job"},
	{"--signal=33", "has a job"},
	{"--signal=RTMIN+40", "such as USR2"},
	{"--time", "needs --func or --calls"},
	{"--every=5 --sample-bytes=1M", "cannot combine"},
	{"--every=5 --no-stacks", "cannot combine"},
	{"--func=f --sample-bytes=1M", "use --every"},
	{"--cpu --every=5", "use --frequency"},
	{"--free=put", "nothing allocates"},
	{"--alloc=get --reset='clear pool=arg1'", "add pool="},
	{"--alloc='get arg2'", "not 'arg2'"},
	{"--alloc='size=arg2'", "function's name"},
	{"--alloc='get sise=arg2'", "key= or sum=, not 'sise=arg2'; did you mean size=?"},
	{"--alloc='get ptr=arg2'", "not 'ptr=arg2'"},
	{"--alloc='get size=arg0'", "arg1 to arg32"},
	{"--alloc='get size=n'", "not 'n'"},
	{"--alloc='get size=arg1*'", "at the end"},
	{"--alloc='get size=arg1/8'", "not '/8'"},
	{"--alloc='get size=-8'", "cannot be negative"},
	{"--alloc='get size=arg1:int'", "the width i32, u32"},
	{"--alloc='get size=%xmm0'", "no register"},
	{"--alloc='get size=strlen(arg1'", "expected ')'"},
	{"--alloc='get size=1+1+1+1+1+1+1+1+1+1+1+1+1'", "at most 24"},
	{"--func='f key=((((((((((((((((((((((((((((((1'", "at most 24"},
	{"--alloc='get size=1 size=2'", "only once"},
	{"--alloc='get result=arg2'", "*argN"},
	{"--alloc='get result=size'", "*argN"},
	{"--func='f if=reslt<0'", "'if=reslt<0': expected argN"},
	{"--func='f if=retval<0'", "did you mean result?"},
	{"--func='f key=path'", "variable's value is *path"},
	{"--func='f if=arg1=3'", "did you mean arg1==3?"},
	{"--func='f if=arg1'", "quote a SPEC that has < or >"},
	{"--func='f if=arg1>0&&arg2>0'", "repeat if="},
	{"--func='f if=time>5'", "such as 2ms"},
	{"--func='f if=arg1>5ms'", "as in if=time>5ms"},
	{"--func='f if=1<2'", "the same for every call"},
	{"--func='f if=arg1==\"x\"'", "write str(arg1)"},
	{"--func='f if=str(arg1)<b'", "== or !="},
	{"--func='f key=arg1->name'", "*(arg1+8)"},
	{"--func='f sum=str(arg1)'", "str() is no number"},
	{"--func='f key=string(arg1)'", "str, strlen or hex"},
	{"--func='f key=arg1 key=arg2'", "only once"},
	{"--func='f where=arg1>0'", "did you mean if=?"},
	{"--func='f key=*a+*b+*c+*d+*e'", "at most 4 symbols"},
	{"--alloc='get size=8 pool=argx'", "did you mean arg1?"},
	{"--alloc=get --free='put ptr=result'", "before the call"},
	{"--alloc=get --reset='clear if=result==0'", "neither result nor time"},
	{"--cpu --within='f if=arg1>0'", "pattern alone"},
	{"--realloc='grow ptr=unknown'", "not 'unknown'"},
	{"--free='put ptr=strlen(result)'", "argN"},
	{"--free='put next=arg1'", "expected ptr= too"},
	{"--alloc='get pool=arg1'", "expected size= too"},
	{"--alloc='get heap=a/b'", "heap's name"},
	{"--free='put ptr=8'", "argN"},
	{"--func='f size=8'", "did you mean sum=?"},
	{"--patches=nosuchset", "--patches=help"},
	{"--patches=/", "Is a directory"},
	{"--patches=/dev/zero", "16 MiB"},
	{"--patches=/dev/null", "names no function"},
	{"--func='f", "never closed"},
	{"--func=f g", "not 'g'"},
	{"--list", "trapprof command"},
};

START_TEST(bad_options_are_explained)
{
	ck_assert(!parse(bad_options[_i][0]));
	MUST_SAY(bad_options[_i][1]);
}
END_TEST

START_TEST(values_are_read)
{
	MUST(parse("--objects --wall --frequency 250 -o 'a b' --depth=8 --engine=Trap -q "
		   "--sample-bytes=1.5MiB --signal=sigusr2 --seed=7 --max-size=5G --runtime=none"));
	ck_assert(options.objects && options.wall && options.quiet);
	ck_assert(!options.cpu && !options.paused);
	ck_assert_str_eq(options.output, "a b");
	ck_assert_uint_eq(options.frequency, 250);
	ck_assert_uint_eq(options.depth, 8);
	ck_assert_uint_eq(options.sample_bytes, 1572864);
	ck_assert_uint_eq(options.seed, 7);
	ck_assert_uint_eq(options.max_size, 5ULL << 30);
	ck_assert_int_eq(options.signal, SIGUSR2);
	ck_assert_int_eq(options.engine, ENGINE_TRAP);
	ck_assert_int_eq(options.runtime, RUNTIME_NONE);
	MUST(parse("--signal=RTMIN+2 --start-at=f --every=1"));
	ck_assert_int_eq(options.signal, SIGRTMIN + 2);
	ck_assert(options.objects && options.paused && options.every == 0);
}
END_TEST

START_TEST(words_end_at_the_program)
{
	char *const words[] = {"-o", "file", "--calls", "app", "--cpu", "--", "--wall"};
	size_t taken;

	options_init(&options);
	MUST(options_parse_words(&options, words, COUNT_OF(words), &taken, &err));
	ck_assert_uint_eq(taken, 3);
	ck_assert(!options.cpu);
	MUST(options_parse_words(&options, words + 4, 3, &taken, &err));
	ck_assert_uint_eq(taken, 2);
	ck_assert(options.cpu && !options.wall);
}
END_TEST

static const struct {
	char *envp[4];
	const char *same_as; /* NULL if the library is to do nothing */
} environments[] = {
	{{"PATH=/bin", "CPUPROFILE_OBJECTSX=1"}, NULL},
	{{"CPUPROFILE_OBJECTS=0", "CPUPROFILE=", "TRAPPROF_OPTIONS= "}, NULL},
	{{"CPUPROFILE_FREQUENCY=500"}, NULL},
	{{"CPUPROFILE_OBJECTS=1"}, "--objects"},
	{{"CPUPROFILE_METHODS=true"}, "--calls"},
	{{"CPUPROFILE=out", "CPUPROFILE_FREQUENCY=500"}, "-o out --cpu --frequency=500"},
	{{"CPUPROFILE=out", "CPUPROFILE_OBJECTS=1"}, "-o out --objects"},
	{{"CPUPROFILE=out", "CPUPROFILE_REALTIME=1"}, "-o out --wall"},
	{{"CPUPROFILE=out", "CPUPROFILESIGNAL=12"}, "-o out --cpu --paused --signal=12"},
	{{"TRAPPROF_OPTIONS=--func='a b' -o new", "CPUPROFILE=out"}, "-o new --func='a b'"},
};

static struct span encoded(struct options *of)
{
	struct span bytes;

	MUST(options_encode(of, &bytes.start, &bytes.length, &err));
	return bytes;
}

static void assert_same(struct options *other)
{
	const struct span expected = encoded(&options);
	const struct span found = encoded(other);
	char *rules = strdup(described(&options));

	ck_assert_uint_eq(found.length, expected.length);
	ck_assert_mem_eq(found.start, expected.start, expected.length);
	ck_assert(strcmp(described(other), rules) == 0);
	free(rules);
}

START_TEST(variables_mean_their_options)
{
	struct options read;
	char **trigger;

	options_init(&read);
	MUST(options_parse_environment(&read, (char **)environments[_i].envp, &trigger, &err));
	ck_assert_int_eq(trigger != NULL, environments[_i].same_as != NULL);
	if (trigger == NULL)
		return;
	MUST(options_finish(&read, &err));
	MUST(parse(environments[_i].same_as));
	assert_same(&read);
}
END_TEST

START_TEST(bad_variable_is_named)
{
	char *envp[] = {"CPUPROFILE=out", "CPUPROFILE_FREQUENCY=fast", NULL};
	char **trigger;

	options_init(&options);
	ck_assert(!options_parse_environment(&options, envp, &trigger, &err));
	MUST_SAY("CPUPROFILE_FREQUENCY=fast: expected a whole number from 1 to 4000");
}
END_TEST

static const char clean_file[] = "# a pool\n"
				 "heap pool collected\n"
				 "alloc größe size=arg2 # note\n"
				 "optional free f()::{lambda()#1}\n"
				 "wrapper w\n";
static const char clean_rules[] = "alloc [größe] size=arg2 pool collected;"
				  "free [f()::{lambda()#1}] ptr=arg1 pool collected?;wrapper [w]?;";

START_TEST(files_read_alike_however_saved)
{
	static const char windows[] = "\xef\xbb\xbfHEAP\tPool\tCOLLECTED\r\n\r\n"
				      "  Alloc\xc2\xa0\"größe\"\tSize=ARG2\t\r\n"
				      "Optional Free f()::{lambda()#1}\rWrapper w";
	static const uint16_t wide[] = u"\ufeffheap pool collected\r\nalloc größe size=arg2\r\n"
				       u"optional free f()::{lambda()#1}\r\nwrapper w\r\n";
	const struct span files[] = {
		span_of(clean_file), span_of(windows), {(const char *)wide, sizeof(wide) - 2}};

	MUST(parse_file(files[_i].start, files[_i].length));
	ck_assert_str_eq(described(&options), clean_rules);
}
END_TEST

static const char *const bad_files[][2] = {
	{"\r\n# note\r\naloc get\r\n",
	 ":3: expected heap, interior, include, alloc, realloc, free, reset, "
	 "wrapper or func, not 'aloc'"},
	{"alloc get\nfree put ptr=argx\n", ":2: 'ptr=argx': expected argN"},
	{"heap a b\n", ":1: expected 'collected'"},
	{"heap\n", ":1: expected a heap's name"},
	{"interior\n", ":1: expected a size below 64K"},
	{"interior 64K\n", ":1: expected a size below 64K"},
	{"alloc\n", ":1: expected a function's name"},
	{"include nothing\n", ":1: expected a patch set"},
};

START_TEST(error_in_a_file_names_line_and_word)
{
	ck_assert(!parse_file(bad_files[_i][0], strlen(bad_files[_i][0])));
	MUST_SAY("/proc/self/fd/");
	MUST_SAY(bad_files[_i][1]);
}
END_TEST

START_TEST(limits_are_enforced)
{
	static char text[PATTERN_MAX_BYTES + 1] = "func ";
	size_t length = 0;

	memset(text + 5, 'f', sizeof(text) - 5);
	MUST(parse_file(text, PATTERN_MAX_BYTES));
	ck_assert(!parse_file(text, sizeof(text)));
	MUST_SAY("64 KiB");
	for (int i = 0; i <= OPTIONS_MAX_HEAPS; i++)
		length += (size_t)sprintf(text + length, "alloc f heap=h%d\n", i);
	ck_assert(!parse_file(text, length));
	MUST_SAY(":17: 'h16' is one heap too many");
}
END_TEST

START_TEST(encoding_carries_a_file_that_is_gone)
{
	struct options decoded;

	MUST(parse_file(clean_file, strlen(clean_file)));
	MUST(options_parse_text(&options, "--objects --calls --time --max-size=8G -o x", &err));
	MUST(options_finish(&options, &err));

	const struct span bytes = encoded(&options);

	options_init(&decoded);
	MUST(options_decode(&decoded, bytes.start, bytes.length, &err));
	assert_same(&decoded);
	ck_assert(decoded.objects && decoded.calls && decoded.time &&
		  decoded.max_size == 8ULL << 30);
	ck_assert_str_eq(decoded.rules[0].pattern.name, "größe");
}
END_TEST

START_TEST(shipped_sets_are_sound)
{
	for (const struct shipped_set *set = shipped_sets; set < shipped_sets + shipped_set_count;
	     set++) {
		struct span rest = span_of(set->text);
		struct pattern pattern;
		struct span text;

		options_init(&options);
		MUST(rules_add_shipped(&options, set, &err) && options_finish(&options, &err));
		ck_assert_uint_gt(shipped_set_about(set).length, 0);
		while (shipped_set_next_suggestion(&rest, &text))
			MUST(pattern_parse(&pattern, text, &options.arena, &err));
	}
}
END_TEST

START_TEST(objects_need_no_demangling_and_come_once)
{
	MUST(parse("--objects"));

	const size_t count = options.rule_count;

	/* The set for Go, which is the second heap, is tried only on modules with Go code. */
	for (const struct rule *rule = options.rules; rule < options.rules + count; rule++)
		ck_assert(rule->kind == RULE_WRAPPER || rule->pattern.kind == PATTERN_SYMBOL ||
			  strcmp(rule->shipped_set, "go") == 0);
	MUST(parse("--patches=jemalloc --objects --patches=MALLOC"));
	MUST(options_finish(&options, &err));
	ck_assert_uint_eq(options.rule_count, count);
	ck_assert_uint_eq(options.heap_count, 2);
}
END_TEST

static size_t mutate(char *bytes, size_t size)
{
	static const char alphabet[] = "=*+:%()@#'\" \t\r\n\\0x19arg-[]\xff\xfe\xc2";

	for (long edits = 1 + random() % 4; edits > 0 && size > 0; edits--) {
		const size_t at = (size_t)random() % size;

		if (random() % 8 == 0)
			size = at;
		else if (random() % 2 == 0)
			bytes[at] = alphabet[(size_t)random() % sizeof(alphabet)];
		else
			bytes[at] = bytes[(size_t)random() % size];
	}
	return size;
}

/* Input is in a block of its own size, where a sanitizer sees any read past the end. */
static bool survives(struct span seed, bool is_encoded)
{
	char *bytes = memcpy(malloc(seed.length), seed.start, seed.length);
	const size_t size = mutate(bytes, seed.length);
	char *exact = memcpy(malloc(size + (size == 0)), bytes, size);
	struct options fuzzed;

	options_init(&fuzzed);
	err.text[0] = '\0';

	const bool is_good =
		is_encoded ? options_decode(&fuzzed, exact, size, &err)
			   : rules_add_file(&fuzzed, "f", (struct span){exact, size}, &err);

	if (!is_good && err.text[0] == '\0')
		ck_abort_msg("no message for %.*s", (int)size, exact);
	for (size_t i = 0; is_good && i < fuzzed.rule_count; i++) {
		const struct rule *rule = &fuzzed.rules[i];

		if (rule_has_heap(rule->kind) && rule->heap >= fuzzed.heap_count)
			ck_abort_msg("no heap for %.*s", (int)size, exact);
		(void)pattern_match_symbol(&rule->pattern, "_ZN4Pool3getEm.isra.0");
		(void)pattern_match_module(&rule->pattern, "/lib/libc.so.6");
	}
	options_deinit(&fuzzed);
	free(exact);
	free(bytes);
	return is_good;
}

/* FUZZ_ROUNDS and FUZZ_SEED make it a longer or another run. */
START_TEST(fuzzed_input_is_read_or_explained)
{
	static const char seed[] =
		"heap a collected\nalloc Pool::*@libc size=strlen(%rdi)*arg2:i32+8\n"
		"realloc 0x1f@app ptr=arg2 size=arg3 result=*this heap=b\n"
		"alloc f size=1+strlen(result)\nfree g ptr=arg2 next=8\n"
		"optional reset [a-z]*\n";
	const char *rounds_text = getenv("FUZZ_ROUNDS");
	const char *seed_text = getenv("FUZZ_SEED");
	const long rounds = rounds_text != NULL ? strtol(rounds_text, NULL, 10) : 10000;
	long accepted = 0;

	MUST(parse_file(seed, strlen(seed)));
	MUST(options_parse_text(&options, "--calls=x --depth=9 --engine=trap --signal=10 -o x",
				&err));

	const struct span input = _i == 0 ? span_of(seed) : encoded(&options);

	srandom(seed_text != NULL ? (unsigned)strtoul(seed_text, NULL, 10) : 1);
	for (long round = 0; round < rounds; round++)
		accepted += survives(input, _i == 1);
	ck_assert_int_gt(accepted, rounds / 100);
	ck_assert_int_lt(accepted, rounds);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("options");

	tcase_add_loop_test(tests, specs_become_rules, 0, COUNT_OF(good_specs));
	tcase_add_loop_test(tests, bad_options_are_explained, 0, COUNT_OF(bad_options));
	tcase_add_test(tests, values_are_read);
	tcase_add_test(tests, words_end_at_the_program);
	tcase_add_loop_test(tests, variables_mean_their_options, 0, COUNT_OF(environments));
	tcase_add_test(tests, bad_variable_is_named);
	tcase_add_loop_test(tests, files_read_alike_however_saved, 0, 3);
	tcase_add_loop_test(tests, error_in_a_file_names_line_and_word, 0, COUNT_OF(bad_files));
	tcase_add_test(tests, limits_are_enforced);
	tcase_add_test(tests, encoding_carries_a_file_that_is_gone);
	tcase_add_test(tests, shipped_sets_are_sound);
	tcase_add_test(tests, objects_need_no_demangling_and_come_once);
	tcase_add_loop_test(tests, fuzzed_input_is_read_or_explained, 0, 2);
	return run_case("options", tests);
}
