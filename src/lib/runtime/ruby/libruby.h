/* The part of Ruby's C API that we use, and the little that we assume of its objects. */
#pragma once

#include "arch/cpu.h"
#include "modules/module.h"

typedef uintptr_t ruby_value;
struct ruby_trace;
typedef void ruby_hook(ruby_value data, struct ruby_trace *trace);

enum ruby_event {
	RUBY_CALL = 0x8,
	RUBY_RETURN = 0x10,
	RUBY_C_CALL = 0x20,
	RUBY_C_RETURN = 0x40,
	RUBY_THREAD_BEGIN = 0x400,
	RUBY_THREAD_END = 0x800,
	/* A hook takes either the events above or those below. */
	RUBY_NEW_OBJECT = 0x100000,
	RUBY_FREE_OBJECT = 0x200000,
	RUBY_GC_START = 0x400000,
	RUBY_GC_END_MARK = 0x800000,
	RUBY_GC_END_SWEEP = 0x1000000,
	RUBY_GC_ENTER = 0x2000000,
	RUBY_GC_EXIT = 0x4000000,
};

/* For rb_internal_thread_add_event_hook. */
enum ruby_scheduler_event {
	RUBY_THREAD_RESUMED = 4,
	RUBY_THREAD_SUSPENDED = 8,
	RUBY_THREAD_EXITED = 16,
};

/* RUBY_EVENT_HOOK_FLAG_SAFE and _RAW_ARG. */
#define RUBY_HOOK_FLAGS 5

enum ruby_type {
	RUBY_CLASS = 0x02,
	RUBY_MODULE = 0x03,
	RUBY_STRING = 0x05,

	/* From here on, types that no script sees. */
	RUBY_INTERNAL = 0x1a,
	RUBY_TYPE_MASK = 0x1f,
};

struct ruby_object {
	uintptr_t flags;
	ruby_value class;
};

/* Kinds of RUBY_INTERNAL objects. Neither they nor the next layout are public. */
enum ruby_internal_kind {
	RUBY_SPECIAL_VARIABLES = 2,
	RUBY_METHOD_ENTRY = 6,
};

struct ruby_method_entry {
	struct ruby_object object;
	const uint8_t *definition; /* starts with the method's type */
	uintptr_t called_id;
	ruby_value owner;
};

/* Each row is the result, the name and the parameters. */
#define RUBY_FUNCTIONS(X)                                                                          \
	X(void, rb_add_event_hook2, (ruby_hook *, uint32_t, ruby_value, int))                      \
	X(int, rb_remove_event_hook, (ruby_hook *))                                                \
	X(uint32_t, rb_tracearg_event_flag, (struct ruby_trace *))                                 \
	X(ruby_value, rb_tracearg_object, (struct ruby_trace *))                                   \
	X(ruby_value, rb_tracearg_method_id, (struct ruby_trace *))                                \
	X(ruby_value, rb_tracearg_defined_class, (struct ruby_trace *))                            \
	X(int, rb_profile_frames, (int, int, ruby_value *, int *))                                 \
	X(ruby_value, rb_profile_frame_label, (ruby_value))                                        \
	X(ruby_value, rb_profile_frame_path, (ruby_value))                                         \
	X(ruby_value, rb_profile_frame_method_name, (ruby_value))                                  \
	X(ruby_value, rb_profile_frame_first_lineno, (ruby_value))                                 \
	X(ruby_value, rb_class_path_cached, (ruby_value))                                          \
	X(ruby_value, rb_class_real, (ruby_value))                                                 \
	X(ruby_value, rb_tracepoint_new,                                                           \
	  (ruby_value, uint32_t, void (*)(ruby_value, void *), void *))                            \
	X(void, rb_gc_register_mark_object, (ruby_value))                                          \
	X(ruby_value, rb_hash_new, (void))                                                         \
	X(ruby_value, rb_hash_aset, (ruby_value, ruby_value, ruby_value))                          \
	X(ruby_value, rb_obj_method, (ruby_value, ruby_value))                                     \
	X(ruby_value, rb_protect, (ruby_value(*)(ruby_value), ruby_value, int *))                  \
	X(ruby_value, rb_errinfo, (void))                                                          \
	X(void, rb_set_errinfo, (ruby_value))                                                      \
	X(ruby_value, rb_attr_get, (ruby_value, uintptr_t))                                        \
	X(ruby_value, rb_sym2str, (ruby_value))                                                    \
	X(ruby_value, rb_id2sym, (uintptr_t))                                                      \
	X(uintptr_t, rb_intern, (const char *))                                                    \
	X(const char *, rb_string_value_ptr, (ruby_value *))                                       \
	X(int, rb_sourceline, (void))                                                              \
	X(ruby_value, rb_const_get, (ruby_value, uintptr_t))                                       \
	X(ruby_value, rb_ary_entry, (ruby_value, long))                                            \
	X(ruby_value, rb_thread_main, (void))                                                      \
	X(ruby_value, rb_thread_current, (void))                                                   \
	X(void, rb_gc, (void))                                                                     \
	X(size_t, rb_gc_count, (void))                                                             \
	X(size_t, rb_gc_stat, (ruby_value))                                                        \
	X(ruby_value, rb_funcallv_kw, (ruby_value, uintptr_t, int, const ruby_value *, int))       \
	X(int, ruby_native_thread_p, (void))                                                       \
	X(void, rb_set_end_proc, (void (*)(ruby_value), ruby_value))                               \
	X(ruby_value, rb_define_module, (const char *))                                            \
	X(void, rb_define_singleton_method, (ruby_value, const char *, const void *, int))         \
	X(ruby_value, rb_str_new_cstr, (const char *))                                             \
	X(const char *, rb_string_value_cstr, (ruby_value *))

/* These are NULL in some versions. */
#define RUBY_OPTIONAL_FUNCTIONS(X)                                                                 \
	/* Deprecated in 4.0. */                                                                   \
	X(int, rb_postponed_job_register_one, (unsigned, void (*)(void *), void *))                \
	/* From 3.2 on. */                                                                         \
	X(ruby_value, rb_class_attached_object, (ruby_value))                                      \
	X(size_t, rb_gc_obj_slot_size, (ruby_value))                                               \
	/* From 3.3 on. */                                                                         \
	X(unsigned, rb_postponed_job_preregister, (unsigned, void (*)(void *), void *))            \
	X(void, rb_postponed_job_trigger, (unsigned))                                              \
	X(void *, rb_internal_thread_add_event_hook,                                               \
	  (void (*)(uint32_t, const ruby_value *, void *), uint32_t, void *))                      \
	X(int, rb_internal_thread_specific_key_create, (void))                                     \
	X(void *, rb_internal_thread_specific_get, (ruby_value, int))                              \
	X(void, rb_internal_thread_specific_set, (ruby_value, int, void *))

struct ruby_api {
#define DECLARE(result, name, parameters) __typeof__(result parameters) *(name);
	RUBY_FUNCTIONS(DECLARE)
	RUBY_OPTIONAL_FUNCTIONS(DECLARE)
#undef DECLARE
	const ruby_value *rb_cRactor, *rb_cThread;
	const struct module *module;
	int major, minor;
};

extern HIDDEN struct ruby_api ruby;

enum ruby_presence {
	RUBY_ABSENT,
	RUBY_UNKNOWN, /* another version, or a function is missing */
	RUBY_FOUND,
};

/* Fills `ruby` in, if the module is a Ruby. Calls none of its code. */
enum ruby_presence ruby_find_api(const struct module *module);

/* The extent of the bytecode loop, which is static and so has no name in a stripped library. */
bool ruby_find_loop(uintptr_t *start, uintptr_t *end);

/* Calls `work`. If that raises, returns false and leaves $! as it was. */
bool ruby_try(ruby_value (*work)(ruby_value), ruby_value argument);

/* The other values are small or tagged. This holds whatever the version's nil is. */
static inline const struct ruby_object *ruby_object_of(ruby_value value)
{
	return value % WORD_BYTES == 0 && value >= PAGE_BYTES ? (const struct ruby_object *)value
							      : NULL;
}

static inline bool ruby_has_type(ruby_value value, enum ruby_type type)
{
	return ruby_object_of(value) != NULL &&
	       (ruby_object_of(value)->flags & RUBY_TYPE_MASK) == type;
}

static inline enum ruby_internal_kind ruby_internal_kind(ruby_value internal)
{
	return ((const struct ruby_object *)internal)->flags >> 12 & 0xf;
}

static inline bool ruby_is_true(ruby_value value)
{
	/* false is 0, and nil 4 or 8. */
	return value != 0 && value != 4 && value != 8;
}

static inline ruby_value ruby_call(ruby_value receiver, const char *method)
{
	return ruby.rb_funcallv_kw(receiver, ruby.rb_intern(method), 0, NULL, false);
}

static inline ruby_value ruby_from_int(int number)
{
	return (ruby_value)(intptr_t)number << 1 | 1;
}
