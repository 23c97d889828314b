/* --html: page/page.html, with each {{part}} filled in. */
#include "report/export/page_data.h"
#include "report/view.h"

#include <string.h>

/* In page_files.S. */
extern const char page_template[], page_style[], page_licences[], page_libraries[], page_script[];

static bool write_html(const struct view_call *call, struct error *err)
{
	/* In the order of the template. */
	static const struct {
		const char *mark, *text;
	} parts[] = {
		{"{{style}}", page_style},   {"{{licences}}", page_licences},
		{"{{data}}", NULL},          {"{{libraries}}", page_libraries},
		{"{{script}}", page_script},
	};
	const char *rest = page_template;

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *mark = strstr(rest, parts[i].mark);

		if (mark == NULL)
			return fail(err, "this build's page.html lacks %s", parts[i].mark);
		fwrite(rest, 1, (size_t)(mark - rest), call->out);
		if (parts[i].text != NULL)
			fputs(parts[i].text, call->out);
		else
			page_write_data(call);
		rest = mark + strlen(parts[i].mark);
	}
	fputs(rest, call->out);
	return true;
}

const struct view html_view = {.name = "html", .flags = VIEW_WARNS, .write = write_html};
