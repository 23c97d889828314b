#include "runtime/python/python_layout.h"

/* clang-format off */
static const struct python_layout layouts[] = {
	/*           thread    cframe   frame                 code                                 string       published */
	{ 9, false, {24,  0}, { 0, 0}, {24, 32, 104,  0,  0}, {104, 112, 40, 120,   0,   0,   0}, {48, 72, 2}, {0}},
	{10, false, {24, 48}, { 8, 0}, {24, 32,  96,  0,  0}, {104, 112, 40, 120,   0,   0,   0}, {48, 72, 2}, {0}},
	{11, false, { 0, 56}, {16, 8}, {48, 32,  56, 69, 68}, {112, 128, 72, 136, 184, 168,   0}, {48, 72, 2}, {0}},
	{12, false, { 0, 56}, { 8, 0}, { 8,  0,  56, 70,  0}, {112, 128, 68, 136, 192, 176,   0}, {40, 56, 2}, {0}},
	{13, false, {72,  0}, { 0, 0}, { 8,  0,  56, 70,  0}, {112, 128, 68, 136, 200, 184,   0}, {40, 56, 2}, {184, 232, 240, 248, 264}},
	{13, true,  {72,  0}, { 0, 0}, { 8,  0,  56, 70,  0}, {128, 144, 84, 152, 216, 200,   0}, {56, 72, 2}, {184, 232, 240, 248, 264}},
	{14, false, {72,  0}, { 0, 0}, { 8,  0,  56, 74,  0}, {112, 128, 68, 136, 208, 192,   0}, {40, 56, 2}, {208, 256, 264, 272, 288}},
	{14, true,  {72,  0}, { 0, 0}, { 8,  0,  56, 78,  0}, {128, 144, 84, 152, 232, 208, 224}, {56, 72, 8}, {208, 256, 264, 272, 288}},
};
/* clang-format on */

const struct python_layout *python_layout_of(unsigned minor, bool is_free_threaded)
{
	for (size_t i = 0; i < COUNT_OF(layouts) && WORD_BYTES == sizeof(uint64_t); i++)
		if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
			return &layouts[i];
	return NULL;
}
