/* Compiles against one Python's headers, and fails unless our table of offsets agrees with them. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#endif

/* NOLINTNEXTLINE(bugprone-suspicious-include): the table is private to that file */
#include "runtime/python/python_layout.c"

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED true
#else
#define IS_FREE_THREADED false
#endif

static const struct python_layout *ours;
static int failures;

static void expect(size_t value, size_t true_value, const char *what)
{
	if (value != true_value)
		failures += fprintf(stderr, "%s is %zu, not %zu\n", what, true_value, value) > 0;
}

#define AT(field, type, member) expect(ours->field, offsetof(type, member), #field)
#define OBJECT_AT(field, type, member)                                                             \
	expect(python_field(ours, field), offsetof(type, member), #field)

static void check_objects(void)
{
	PyASCIIObject string = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
	unsigned state;

	OBJECT_AT(PYTHON_OB_TYPE, PyObject, ob_type);
	OBJECT_AT(PYTHON_OB_SIZE, PyVarObject, ob_size);
	OBJECT_AT(PYTHON_OB_SIZE, PyASCIIObject, length);
	OBJECT_AT(PYTHON_BYTES_DATA, PyBytesObject, ob_sval);
	OBJECT_AT(PYTHON_STRING_STATE, PyASCIIObject, state);
	OBJECT_AT(PYTHON_TP_BASICSIZE, PyTypeObject, tp_basicsize);
	OBJECT_AT(PYTHON_TP_DEALLOC, PyTypeObject, tp_dealloc);
	OBJECT_AT(PYTHON_TP_MEMBERS, PyTypeObject, tp_members);
	expect(ours->string.ascii_data, sizeof(PyASCIIObject), "ascii_data");
	expect(ours->string.other_data, sizeof(PyCompactUnicodeObject), "other_data");
	memcpy(&state, &string.state, sizeof(state));
	expect(0x19U << ours->string.kind_shift, state, "a string's state");
	AT(code.file, PyCodeObject, co_filename);
	AT(code.first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 9
	AT(code.line_table, PyCodeObject, co_lnotab);
#else
	AT(code.line_table, PyCodeObject, co_linetable);
#endif
}

#if PY_MINOR_VERSION <= 10
static void check_frames(void)
{
	AT(code.name, PyCodeObject, co_name);
	AT(thread.frame, PyThreadState, frame);
	AT(frame.previous, PyFrameObject, f_back);
	AT(frame.code, PyFrameObject, f_code);
	AT(frame.position, PyFrameObject, f_lasti);
#if PY_MINOR_VERSION == 10
	AT(thread.cframe, PyThreadState, cframe);
	AT(cframe.previous, CFrame, previous);
#endif
}
#else
static void check_frames(void)
{
	AT(code.name, PyCodeObject, co_qualname);
	AT(code.bytecode, PyCodeObject, co_code_adaptive);
	AT(code.first_traceable, PyCodeObject, _co_firsttraceable);
	AT(frame.previous, _PyInterpreterFrame, previous);
	AT(frame.owner, _PyInterpreterFrame, owner);
	expect(PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR, "a generator's ownership");
	expect(PYTHON_OWNED_BY_C, FRAME_OWNED_BY_FRAME_OBJECT + 1, "an entry frame's ownership");
#if PY_MINOR_VERSION == 11
	AT(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION <= 12
	AT(thread.cframe, PyThreadState, cframe);
	AT(cframe.previous, _PyCFrame, previous);
	AT(cframe.frame, _PyCFrame, current_frame);
	AT(frame.code, _PyInterpreterFrame, f_code);
	AT(frame.position, _PyInterpreterFrame, prev_instr);
#else
	AT(thread.frame, PyThreadState, current_frame);
	AT(frame.code, _PyInterpreterFrame, f_executable);
	AT(frame.position, _PyInterpreterFrame, instr_ptr);
	AT(published.thread_frame, _Py_DebugOffsets, thread_state.current_frame);
	AT(published.previous, _Py_DebugOffsets, interpreter_frame.previous);
	AT(published.code, _Py_DebugOffsets, interpreter_frame.executable);
	AT(published.position, _Py_DebugOffsets, interpreter_frame.instr_ptr);
	AT(published.owner, _Py_DebugOffsets, interpreter_frame.owner);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	AT(code.copies, PyCodeObject, co_tlbc);
#endif
}
#endif

int main(void)
{
	ours = python_layout_of(PY_MINOR_VERSION, IS_FREE_THREADED);
	check_objects();
	check_frames();
	return failures != 0;
}
