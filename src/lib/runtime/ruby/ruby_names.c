#include "runtime/ruby/ruby_names.h"

#include "runtime/ruby/libruby.h"

static uintptr_t attached_id;

void ruby_names_init(void)
{
	attached_id = ruby.rb_intern("__attached__");
}

static const char *text_of(ruby_value string)
{
	return ruby_has_type(string, RUBY_STRING) ? ruby.rb_string_value_ptr(&string) : "";
}

static void append(struct script_name *name, const char *text)
{
	size_t length = 0;

	while (name->text[length] != '\0')
		length++;
	for (; *text != '\0' && length + 1 < sizeof(name->text); text++)
		name->text[length++] = *text;
	name->text[length] = '\0';
}

static void begin(struct script_name *name, ruby_value frame)
{
	const ruby_value line = frame != 0 ? ruby.rb_profile_frame_first_lineno(frame) : 0;

	name->text[0] = '\0';
	name->file = frame != 0 ? text_of(ruby.rb_profile_frame_path(frame)) : "";
	name->first_line = line % 2 == 1 ? (uint32_t)(line / 2) : 0;
}

static bool is_module(ruby_value value)
{
	return ruby_has_type(value, RUBY_CLASS) || ruby_has_type(value, RUBY_MODULE);
}

static void append_module(struct script_name *name, ruby_value module)
{
	const char *path = text_of(ruby.rb_class_path_cached(module));

	/* Ruby shows an address for a nameless one, which would keep equal methods apart. */
	if (*path == '\0')
		path = ruby_has_type(module, RUBY_CLASS) ? "#<Class>" : "#<Module>";
	append(name, path);
}

/* "Shop#" for an instance method, "Shop." for a class method, "#<Shop>." for one object's. */
static void append_owner(struct script_name *name, ruby_value owner)
{
	if (!is_module(owner))
		return;
	if (ruby_has_type(owner, RUBY_MODULE) || ruby.rb_class_real(owner) == owner) {
		append_module(name, owner);
		append(name, "#");
		return;
	}
	const ruby_value attached = ruby.rb_class_attached_object != NULL
					    ? ruby.rb_class_attached_object(owner)
					    : ruby.rb_attr_get(owner, attached_id);

	append(name, is_module(attached) ? "" : "#<");
	append_module(name, is_module(attached) ? attached : ruby.rb_class_real(owner));
	append(name, is_module(attached) ? "." : ">.");
}

static const struct ruby_method_entry *method_entry_of(ruby_value frame)
{
	return ruby_has_type(frame, RUBY_INTERNAL) && ruby_internal_kind(frame) == RUBY_METHOD_ENTRY
		       ? (const struct ruby_method_entry *)frame
		       : NULL;
}

void ruby_name_frame(uintptr_t frame, struct script_name *name)
{
	static const char *const pseudo_names[] = {
		[RUBY_NO_FRAME] = "(unknown)",
		[RUBY_MARKING] = "(marking)",
		[RUBY_SWEEPING] = "(sweeping)",
		[RUBY_COLLECTING] = "(garbage collection)",
	};
	const struct ruby_method_entry *entry = method_entry_of(frame);

	if (!ruby_has_type(frame, RUBY_INTERNAL)) {
		begin(name, 0);
		append(name, pseudo_names[frame < COUNT_OF(pseudo_names) ? frame : RUBY_NO_FRAME]);
		return;
	}
	begin(name, frame);
	if (entry != NULL)
		append_owner(name, entry->owner);
	append(name, text_of(entry != NULL ? ruby.rb_profile_frame_method_name(frame)
					   : ruby.rb_profile_frame_label(frame)));
}

static void append_hex(struct script_name *name, uintptr_t value)
{
	char digits[2 * WORD_BYTES + 2] = " ";

	for (size_t i = 2 * WORD_BYTES; i > 0; i--, value /= 16)
		digits[i] = "0123456789abcdef"[value % 16];
	append(name, digits);
}

void ruby_name_provisionally(uintptr_t frame, struct script_name *name)
{
	const struct ruby_method_entry *entry = method_entry_of(frame);

	if (entry == NULL) {
		ruby_name_frame(frame, name);
		return;
	}
	const char *label = text_of(ruby.rb_profile_frame_label(frame));

	begin(name, frame);
	append(name, *label != '\0' ? label : "(C method)");
	append_hex(name, entry->owner);
	append_hex(name, entry->called_id);
}

void ruby_name_method(struct script_id method, uintptr_t own_frame, struct script_name *name)
{
	begin(name, ruby_has_type(own_frame, RUBY_INTERNAL) ? own_frame : 0);
	append_owner(name, method.first);
	append(name, ruby_is_true(method.second) ? text_of(ruby.rb_sym2str(method.second)) : "?");
}

void ruby_name_type(uintptr_t type, struct script_name *name)
{
	/* As ObjectSpace.count_objects names them. */
	static const char *const names[RUBY_TYPE_MASK + 1] = {
		[0x01] = "T_OBJECT", "T_CLASS",   "T_MODULE",   "T_FLOAT",
		"T_STRING",          "T_REGEXP",  "T_ARRAY",    "T_HASH",
		"T_STRUCT",          "T_BIGNUM",  "T_FILE",     "T_DATA",
		"T_MATCH",           "T_COMPLEX", "T_RATIONAL", [0x14] = "T_SYMBOL",
		[0x1a] = "T_IMEMO",  "T_NODE",    "T_ICLASS",
	};

	begin(name, 0);
	append(name, names[type] != NULL ? names[type] : "T_OTHER");
}

bool ruby_name_class(uintptr_t class, struct script_name *name)
{
	const ruby_value real = ruby_has_type(class, RUBY_CLASS) ? ruby.rb_class_real(class) : 0;

	begin(name, 0);
	if (!is_module(real)) {
		/* Ruby hides an object from ObjectSpace by giving it no class. */
		append(name, class == RUBY_INTERNAL ? "(internal)" : "(hidden)");
		return true;
	}
	append_module(name, real);
	return name->text[0] != '#';
}
