#include "modules/functions.h"

#include "modules/eh_frame.h"
#include "modules/symbol_tables.h"
#include "os/vm.h"

/* How many labels and inner functions may lie between an address and its function's start. */
#define MAX_INNER_STARTS 64
#define NEARBY 7

static uintptr_t sorted_address(const struct module *module, size_t position)
{
	return module->start + module->symbols->sorted[position].key;
}

static struct symbol sorted_symbol(const struct module *module, size_t position)
{
	struct symbol symbol = {0};

	symbols_get(module, module->symbols->sorted[position].value, &symbol);
	return symbol;
}

static void find_reaches(const struct module *module)
{
	struct symbols *symbols = module->symbols;
	uint64_t reach = 0;

	for (size_t i = 0; i < symbols->sorted_count; i++) {
		const uint64_t size = sorted_symbol(module, i).size;

		reach = MAX_OF(reach, symbols->sorted[i].key + MIN_OF(size, UINT32_MAX));
		symbols->reaches[i] = (uint32_t)MIN_OF(reach, UINT32_MAX);
	}
}

bool functions_prepare(const struct module *module)
{
	struct symbols *symbols = module->symbols;
	const size_t total = symbols_count(module);
	const size_t bytes = 2 * total * sizeof(struct keyed);
	struct symbol symbol;
	size_t count = 0;

	if (symbols->sorted_from == total)
		return true;
	struct keyed *items = vm_map(bytes);

	if (items == NULL)
		return false;
	for (size_t i = 0; i < total; i++)
		if (symbols_get(module, i, &symbol) && symbol.kind != SYMBOL_DATA &&
		    module_code_at(module, symbol.address) != NULL)
			items[count++] = (struct keyed){(uint32_t)(symbol.address - module->start),
							(uint32_t)i};
	if (symbols->sorting_memory != NULL)
		vm_unmap(symbols->sorting_memory, symbols->sorting_bytes);
	symbols->sorting_memory = items;
	symbols->sorting_bytes = bytes;
	symbols->sorted = radix_sort(items, items + count, count);
	symbols->sorted_count = count;
	symbols->sorted_from = total;
	symbols->reaches = &(symbols->sorted == items ? items + count : items)->key;
	find_reaches(module);
	return true;
}

/* How many symbols lie at or below `address`. */
static size_t symbol_rank(const struct module *module, uintptr_t address)
{
	struct symbols *symbols = module->symbols;

	functions_prepare(module);
	size_t low = 0;
	size_t high = symbols->sorted_count;
	const size_t last = symbols->last_rank;

	/* Questions mostly come in rising order. */
	if (last > 0 && last + NEARBY < high && sorted_address(module, last - 1) <= address &&
	    sorted_address(module, last + NEARBY) > address) {
		low = last;
		high = last + NEARBY;
	}
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (sorted_address(module, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	symbols->last_rank = low;
	return low;
}

bool function_has_name(const struct module *module, uintptr_t address)
{
	const size_t rank = symbol_rank(module, address);

	return rank > 0 && sorted_address(module, rank - 1) == address;
}

void function_visit_names(const struct module *module, uintptr_t address, symbol_visitor *visit,
			  void *context)
{
	for (size_t i = symbol_rank(module, address);
	     i > 0 && sorted_address(module, i - 1) == address; i--) {
		const struct symbol symbol = sorted_symbol(module, i - 1);

		visit(&symbol, context);
	}
}

void functions_visit_all(const struct module *module, symbol_visitor *visit, void *context)
{
	for (size_t i = 0; i < module->symbols->sorted_count; i++) {
		const struct symbol symbol = sorted_symbol(module, i);

		visit(&symbol, context);
	}
}

uintptr_t function_start_after(const struct module *module, uintptr_t address)
{
	const struct extent *code = module_code_at(module, address);
	const size_t rank = symbol_rank(module, address);
	uintptr_t start = code != NULL ? code->end : address;

	if (rank < module->symbols->sorted_count)
		start = MIN_OF(start, sorted_address(module, rank));
	const uintptr_t next_fde = eh_frame_start(module, eh_frame_rank(module, address));

	return MIN_OF(start, next_fde);
}

/* The highest start at or below `address`, or the code segment's start. */
static uintptr_t function_start_before(const struct module *module, uintptr_t address)
{
	const struct extent *code = module_code_at(module, address);
	const size_t rank = symbol_rank(module, address);
	const size_t fde_rank = eh_frame_rank(module, address);
	const uintptr_t last_fde = fde_rank > 0 ? eh_frame_start(module, fde_rank - 1) : 0;
	uintptr_t start = code != NULL ? code->start : address;

	if (rank > 0)
		start = MAX_OF(start, sorted_address(module, rank - 1));
	return MAX_OF(start, last_fde);
}

static bool sized_symbol_holding(const struct module *module, uintptr_t address,
				 struct extent *function)
{
	size_t position = symbol_rank(module, address);
	size_t starts = 0;

	*function = (struct extent){0};
	for (uintptr_t previous = 0; position > 0 && starts <= MAX_INNER_STARTS; position--) {
		if (module->symbols->reaches[position - 1] <= address - module->start ||
		    (sorted_address(module, position - 1) != previous && function->end != 0))
			break;
		const struct symbol symbol = sorted_symbol(module, position - 1);

		starts += symbol.address != previous;
		previous = symbol.address;
		if (address - symbol.address < symbol.size) {
			function->start = symbol.address;
			function->end = MAX_OF(function->end, symbol.address + symbol.size);
		}
	}
	return function->end != 0;
}

/* Hand-written assembly often gives no size. */
static bool unsized_symbol_holding(const struct module *module, uintptr_t address,
				   struct extent *function)
{
	const uintptr_t start = function_start_before(module, address);
	size_t position = symbol_rank(module, address);
	bool has_symbol = false;

	for (; position > 0 && sorted_address(module, position - 1) == start; position--) {
		if (sorted_symbol(module, position - 1).size != 0)
			return false;
		has_symbol = true;
	}
	*function = (struct extent){start, function_start_after(module, address)};
	return has_symbol;
}

bool function_holding(const struct module *module, uintptr_t address, struct extent *function)
{
	const struct extent *code = module_code_at(module, address);
	struct fde fde;

	if (code == NULL)
		return false;
	if (!sized_symbol_holding(module, address, function)) {
		if (eh_frame_find(module, address, &fde))
			*function = (struct extent){fde.start, fde.end};
		else if (!unsized_symbol_holding(module, address, function))
			return false;
	}
	function->start = MAX_OF(function->start, code->start);
	function->end = MIN_OF(function->end, code->end);
	return true;
}
