#include "runtime/python/libpython.h"

#include "modules/loaded.h"
#include "modules/symbols.h"
#include "os/vm.h"

#define MAX_MEMBERS 64

/* PyMemberDef. */
struct python_member {
	const char *name;
	int type;
	size_t offset;
	int flags;
	const char *description;
};

/* An executable that refers to a library's variable has the copy that is in use. */
static uintptr_t find_variable(const struct module *module, const char *name)
{
	for (size_t i = 0; i < loaded_count(); i++) {
		const uintptr_t copy = loaded_get(i)->is_executable
					       ? symbols_exported_address(loaded_get(i), name)
					       : 0;

		if (copy != 0)
			return copy;
	}
	return symbols_exported_address(module, name);
}

static void find_version(const struct module *module)
{
	const unsigned long *version = (const void *)symbols_exported_address(module, "Py_Version");

	/* Py_Version is new in 3.11, and each of these functions was new in its version. */
	python.minor = version != NULL                                       ? *version >> 16 & 0xff
		       : symbols_exported_address(module, "PyAIter_Check")   ? 10
		       : symbols_exported_address(module, "PyFrame_GetBack") ? 9
									     : 0;
	python.major = version != NULL ? *version >> 24 & 0xff : python.minor != 0 ? 3 : 0;
}

static void note_extent(const struct symbol *symbol, void *extent)
{
	*(struct extent *)extent = (struct extent){symbol->address, symbol->address + symbol->size};
}

enum python_finding python_find_api(const struct module *module)
{
	if (module_code_at(module, symbols_exported_address(module, "PyEval_EvalCode")) == NULL)
		return PYTHON_ABSENT;
	find_version(module);

	const struct python_layout *layout = python_layout_of(
		python.minor, symbols_exported_address(module, "_Py_MergeZeroLocalRefcount") != 0);
	bool is_whole = true;

	if (python.major != 3 || layout == NULL)
		return PYTHON_UNKNOWN;
	python.layout = *layout;
	python.module = module;
#define FIND(result, name, parameters)                                                             \
	is_whole &= (python.name = (void *)symbols_exported_address(module, #name)) != NULL;
	PYTHON_FUNCTIONS(FIND)
#undef FIND
	is_whole &= (python.code_type = find_variable(module, "PyCode_Type")) != 0;
	is_whole &= (python.string_type = find_variable(module, "PyUnicode_Type")) != 0;
	is_whole &= (python.bytes_type = find_variable(module, "PyBytes_Type")) != 0;
	symbols_visit_exported(module, "_PyEval_EvalFrameDefault", note_extent, &python.loop);
	return is_whole ? PYTHON_FOUND : PYTHON_UNKNOWN;
}

/* 0 if it cannot be read: under a wrong layout, any pointer may be none. */
static uintptr_t checked_word(uintptr_t object, size_t offset)
{
	return object % WORD_BYTES == 0 && vm_is_readable(object + offset)
		       ? python_word(object, offset)
		       : 0;
}

static bool starts_with(const char *unchecked, const char *text, size_t size)
{
	if (!vm_is_readable((uintptr_t)unchecked) ||
	    !vm_is_readable((uintptr_t)unchecked + size - 1))
		return false;
	while (size > 0 && unchecked[size - 1] == text[size - 1])
		size--;
	return size == 0;
}

/* Whether the type tells Python code that it keeps that attribute at that offset. */
static bool has_member(uintptr_t type, const char *name, size_t offset)
{
	uintptr_t member = checked_word(type, python_field(&python.layout, PYTHON_TP_MEMBERS));
	size_t size = 1;

	while (name[size - 1] != '\0')
		size++;
	for (size_t i = 0; i < MAX_MEMBERS; i++, member += sizeof(struct python_member)) {
		const uintptr_t text = checked_word(member, offsetof(struct python_member, name));

		if (text == 0)
			break;
		if (starts_with((const char *)text, name, size))
			return checked_word(member, offsetof(struct python_member, offset)) ==
			       offset;
	}
	return false;
}

static bool code_layout_holds(const struct python_layout *layout)
{
	const uintptr_t type = python.code_type;

	return has_member(type, "co_filename", layout->code.file) &&
	       has_member(type, layout->minor >= 11 ? "co_qualname" : "co_name",
			  layout->code.name) &&
	       has_member(type, "co_firstlineno", layout->code.first_line) &&
	       has_member(type, layout->minor >= 10 ? "co_linetable" : "co_lnotab",
			  layout->code.line_table) &&
	       (layout->code.bytecode == 0 ||
		checked_word(type, python_field(layout, PYTHON_TP_BASICSIZE)) ==
			layout->code.bytecode);
}

/* 3.11 and 3.12 say nothing of their frames. There, frames that never read as such give it away. */
static bool frame_layout_holds(const struct python_layout *layout)
{
	static const char cookie[] = "xdebugpy";
	const uintptr_t type = find_variable(python.module, "PyFrame_Type");
	const uintptr_t runtime = find_variable(python.module, "_PyRuntime");

	if (layout->minor <= 10)
		return has_member(type, "f_back", layout->frame.previous) &&
		       has_member(type, "f_code", layout->frame.code);
	return layout->minor <= 12 ||
	       (starts_with((const char *)runtime, cookie, sizeof(cookie) - 1) &&
		checked_word(runtime, layout->published.thread_frame) == layout->thread.frame &&
		checked_word(runtime, layout->published.previous) == layout->frame.previous &&
		checked_word(runtime, layout->published.code) == layout->frame.code &&
		checked_word(runtime, layout->published.position) == layout->frame.position &&
		checked_word(runtime, layout->published.owner) == layout->frame.owner);
}

bool python_layout_holds(void)
{
	return code_layout_holds(&python.layout) && frame_layout_holds(&python.layout);
}
