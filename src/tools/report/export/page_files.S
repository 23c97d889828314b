/* The files of the --html page, as NUL-terminated texts. They are found along the include path. */
#include <cet.h>

	.macro text name, files:vararg
	.globl \name
	.type \name, @object
\name:
	.irp file, \files
	.incbin "report/export/page/\file"
	.endr
	.byte 0
	.size \name, . - \name
	.endm

	.section .rodata
	text page_template, page.html
	text page_style, page.css
	text page_licences, fetched/licences.txt
	text page_libraries, fetched/libraries.js
	text page_scripts, format.js, table.js, flame.js, functions.js, charts.js, main.js

	.section .note.GNU-stack, "", @progbits
