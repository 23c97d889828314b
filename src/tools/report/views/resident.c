/* --rss: resident memory by owner, and what would make it smaller. */
#include "query/residency.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "report/views/snapshot_line.h"
#include "util/xalloc.h"

#define USUAL_OWNERS 5

struct resident_listing {
	struct terminal terminal;
	const struct selection *selection;
	const struct residency *residency;
	size_t owners;
};

static struct figure bytes_cell(const struct resident_listing *listing, int64_t bytes,
				bool is_rough)
{
	struct figure cell;

	snprintf(cell.text, sizeof(cell.text), "%s%s%.28s", is_rough && bytes != 0 ? "~" : "",
		 listing->selection->inputs->has_base && bytes > 0 ? "+" : "",
		 figure_bytes(bytes).text);
	return cell;
}

static void write_row(const struct resident_listing *listing, struct figure cell, size_t indent,
		      const char *text)
{
	struct line line = {.terminal = &listing->terminal};

	line_cell(&line, cell.text, VALUE_COLUMNS);
	line_end(&line, indent, text);
}

static void write_owners(const struct resident_listing *listing,
			 const struct resident_owner *owners, size_t count, bool are_pinners)
{
	for (size_t i = 0; i < MIN_OF(count, listing->owners); i++) {
		const struct resident_owner *owner = &owners[i];
		AUTO(memory_release)
		char *text = memory_format(
			"%s %s%s%s%s%s%s", bytes_cell(listing, owner->bytes, false).text,
			are_pinners ? "by " : "",
			are_pinners ? bytes_cell(listing, owner->live, false).text : "",
			are_pinners ? " from " : "from ", owner->name,
			owner->callers[0] != '\0' ? " < " : "", owner->callers);

		if (owner->bytes != 0)
			write_row(listing, (struct figure){""}, 2, text);
	}
}

static void write_aside(const struct resident_listing *listing, int64_t bytes, const char *what)
{
	AUTO(memory_release)
	char *text = memory_format("%s %s", bytes_cell(listing, bytes, false).text, what);

	if (bytes != 0)
		write_row(listing, (struct figure){""}, 2, text);
}

static void write_part(const struct resident_listing *listing, enum rss_part part)
{
	static const char *const titles[RSS_PARTS] = {
		[RSS_LIVE] = "live blocks",
		[RSS_OVERHEAD] = "headers and rounding",
		[RSS_PINNED] = "free, on pages pinned by live blocks",
		[RSS_KEPT] = "free pages that the allocator keeps, and its own tables",
		[RSS_MAPPED] = "mapped directly",
		[RSS_FILES] = "files, module data and stacks",
		[RSS_TRAPPROF] = "trapprof",
		[RSS_OTHER] = "other",
	};
	const struct residency *residency = listing->residency;

	write_row(listing,
		  bytes_cell(listing, residency->parts[part],
			     part == RSS_OVERHEAD && !residency->knows_rounding),
		  0, titles[part]);
	if (part == RSS_LIVE)
		write_aside(listing, residency->untouched,
			    "more are not resident: never touched, or in swap");
	else if (part == RSS_PINNED)
		write_owners(listing, residency->pinners, residency->pinner_count, true);
	else if (part == RSS_MAPPED)
		write_owners(listing, residency->mappers, residency->mapper_count, false);
	else if (part == RSS_OTHER)
		write_aside(listing, residency->unrecorded,
			    "is the allocator's: blocks that were not recorded, or free");
}

static bool write_resident(const struct view_call *call, struct error *err)
{
	AUTO(residency_deinit) struct residency residency;
	const struct resident_listing listing = {
		terminal_of(call->out), call->selection, &residency,
		call->settings.rows != 0 ? call->settings.rows : USUAL_OWNERS};

	if (!residency_init(&residency, call->selection, err))
		return false;
	heading_write(call);
	snapshot_line_write(&listing.terminal, call->selection);
	for (enum rss_part part = 0; part < RSS_PARTS; part++)
		if (part != RSS_TRAPPROF)
			write_part(&listing, part);
	write_row(&listing,
		  bytes_cell(&listing,
			     value_subtract(residency.total, residency.parts[RSS_TRAPPROF]), false),
		  0, "the program's RSS");
	write_part(&listing, RSS_TRAPPROF);
	write_row(&listing, bytes_cell(&listing, residency.total, false), 0,
		  "RSS, as the kernel counts it");
	write_aside(&listing, residency.lazy_free, "of it the kernel may take back (MADV_FREE)");
	write_aside(&listing, residency.huge, "of it is in huge pages");
	write_aside(&listing, residency.swap, "more is in swap");
	if (!residency.has_ledger || residency.advice_count > 0)
		putc('\n', call->out);
	if (!residency.has_ledger)
		terminal_write_line(
			&listing.terminal, STYLE_YELLOW,
			"Without --scan or --mmap, direct mappings count as other, or as the "
			"allocator's where they adjoin its memory.");
	for (size_t i = 0; i < residency.advice_count; i++)
		terminal_write_line(&listing.terminal, STYLE_PLAIN, "%s", residency.advice[i]);
	return true;
}

const struct view rss_view = {.name = "rss",
			      .flags = VIEW_TAKES_ROWS | VIEW_HEAP | VIEW_NO_STACKS | VIEW_WARNS |
				       VIEW_SNAPSHOT,
			      .write = write_resident};
