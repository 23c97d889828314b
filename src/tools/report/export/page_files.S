/* The files of the --html page, as NUL-terminated texts. They are found along the include path. */
#include <cet.h>

	.macro text name, file
	.globl \name
	.type \name, @object
\name:
	.incbin "\file"
	.byte 0
	.size \name, . - \name
	.endm

	.section .rodata
	text page_template, report/export/page/page.html
	text page_style, report/export/page/page.css
	text page_licences, report/export/page/fetched/licences.txt
	text page_libraries, report/export/page/fetched/libraries.js
	text page_script, page_script.txt

	.section .note.GNU-stack, "", @progbits
