#include "symbolize/x86/argument_places.h"

#include <dwarf.h>
#include <string.h>

#define MAX_PARAMETERS 32

static const struct {
	unsigned dwarf_number;
	const char *name;
} argument_registers[] = {{5, "%rdi"}, {4, "%rsi"}, {1, "%rdx"},
			  {2, "%rcx"}, {8, "%r8"},  {9, "%r9"}};

enum parameter_class {
	PARAMETER_INTEGER,
	PARAMETER_FLOAT,
	PARAMETER_AGGREGATE, /* it may take any number of registers */
};

static enum parameter_class class_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;
	Dwarf_Die type;

	if (dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) == NULL ||
	    dwarf_peel_type(&type, &type) != 0)
		return PARAMETER_INTEGER;
	switch (dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_enumeration_type:
		return PARAMETER_INTEGER;
	case DW_TAG_base_type:
		dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
		if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
			return PARAMETER_FLOAT;
		return dwarf_bytesize(&type) <= 8 ? PARAMETER_INTEGER : PARAMETER_AGGREGATE;
	default:
		return PARAMETER_AGGREGATE;
	}
}

/* A function that is also inlined declares its parameters in another entry. */
static Dwarf_Die origin_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *die;

	dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin);
	return origin;
}

static bool find_instance(Dwarf_Die *function, const Dwarf_Die *declared, Dwarf_Die *instance)
{
	for (int status = dwarf_child(function, instance); status == 0;
	     status = dwarf_siblingof(instance, instance))
		if (origin_of(instance).addr == declared->addr)
			return true;
	return false;
}

static struct argument_place place_by_location(const Dwarf_Op *ops, size_t count, size_t index)
{
	const unsigned atom = ops[0].atom;

	for (size_t i = 0; count == 1 && i < COUNT_OF(argument_registers); i++)
		if (atom == DW_OP_reg0 + argument_registers[i].dwarf_number)
			return (struct argument_place){.kind = i == index ? ARGUMENT_IN_PLACE
									  : ARGUMENT_MOVED,
						       .register_name = argument_registers[i].name};
	if (count != 2 || ops[1].atom != DW_OP_stack_value)
		return (struct argument_place){.kind = ARGUMENT_UNVERIFIED};
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return (struct argument_place){ARGUMENT_CONSTANT, NULL, atom - DW_OP_lit0};
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return (struct argument_place){ARGUMENT_CONSTANT, NULL, ops[0].number};
	return (struct argument_place){.kind = ARGUMENT_DROPPED};
}

/* ARGUMENT_UNVERIFIED if it is only described in the frame, where the prologue puts it. */
static struct argument_place place_of(Dwarf_Die *function, Dwarf_Die *declared, uint64_t entry,
				      size_t index)
{
	Dwarf_Attribute attribute;
	Dwarf_Word constant = 0;
	Dwarf_Die instance;
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (!find_instance(function, declared, &instance))
		return (struct argument_place){.kind = ARGUMENT_DROPPED};
	if (dwarf_formudata(dwarf_attr(&instance, DW_AT_const_value, &attribute), &constant) == 0)
		return (struct argument_place){ARGUMENT_CONSTANT, NULL, constant};
	if (dwarf_attr(&instance, DW_AT_location, &attribute) == NULL)
		return (struct argument_place){.kind = ARGUMENT_DROPPED};
	if (dwarf_getlocation_addr(&attribute, entry, &ops, &count, 1) != 1 || count == 0)
		return (struct argument_place){.kind = ARGUMENT_UNVERIFIED};
	return place_by_location(ops, count, index);
}

/* Stores the places of the integer parameters, up to the first aggregate. */
static size_t list_places(Dwarf_Die *function, uint64_t entry,
			  struct argument_place places[MAX_PARAMETERS], bool *has_aggregate)
{
	Dwarf_Die origin = origin_of(function);
	Dwarf_Die declared;
	size_t count = 0;

	/* Such a result may be passed as a hidden first argument. */
	*has_aggregate = class_of(function) == PARAMETER_AGGREGATE;
	for (int status = dwarf_child(&origin, &declared);
	     status == 0 && count < MAX_PARAMETERS && !*has_aggregate;
	     status = dwarf_siblingof(&declared, &declared)) {
		if (dwarf_tag(&declared) != DW_TAG_formal_parameter)
			continue;
		*has_aggregate = class_of(&declared) == PARAMETER_AGGREGATE;
		if (class_of(&declared) == PARAMETER_INTEGER) {
			places[count] = place_of(function, &declared, entry, count);
			count++;
		}
	}
	return count;
}

static bool is_by_gcc(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;

	if (dwarf_diecu(function, &unit, NULL, NULL) == NULL)
		return false;
	const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));

	return producer != NULL && strncmp(producer, "GNU ", strlen("GNU ")) == 0;
}

/* LLVM 15 and later mark a function whose signature they changed. */
static bool is_marked_changed(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word convention = DW_CC_normal;

	dwarf_formudata(dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute),
			&convention);
	return convention == DW_CC_nocall;
}

struct argument_place argument_place(Dwarf_Die *function, uint64_t entry, size_t number)
{
	struct argument_place places[MAX_PARAMETERS];
	bool has_aggregate = false;
	bool is_changed = is_marked_changed(function);
	bool may_be_shifted = is_changed;

	if (is_by_gcc(function))
		return (struct argument_place){.kind = ARGUMENT_IN_PLACE};
	const size_t count = list_places(function, entry, places, &has_aggregate);

	/* Line tables alone, as by -g1, describe no parameter. */
	if (number == 0 || number > count)
		return (struct argument_place){.kind = ARGUMENT_UNVERIFIED};
	struct argument_place place = places[number - 1];

	for (size_t i = 0; i < count; i++) {
		is_changed |=
			places[i].kind == ARGUMENT_MOVED || places[i].kind == ARGUMENT_CONSTANT;
		may_be_shifted |= i < number - 1 && places[i].kind > ARGUMENT_UNVERIFIED;
	}
	if (place.kind == ARGUMENT_UNVERIFIED && !may_be_shifted)
		place.kind = ARGUMENT_IN_PLACE;
	/* An argument without a location may merely be unused. */
	if (place.kind == ARGUMENT_DROPPED && !is_changed)
		place.kind = ARGUMENT_UNVERIFIED;
	return place;
}
