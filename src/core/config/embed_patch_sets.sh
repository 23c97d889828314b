#!/bin/sh
# Prints the C source of the table in patch_set.h for the given files, without their comments.
set -eu

echo '#include "config/patch_set.h"'
echo 'const struct shipped_set shipped_sets[] = {'
for file; do
	printf '{"%s",\n' "${file##*/}"
	sed -e 's/^#.*//' -e 's/[[:space:]]#.*//' -e 's/[[:space:]]\{1,\}/ /g' -e '/^ *$/d' \
		-e 's/["?\\]/\\&/g' -e 's/.*/"&\\n"/' "$file"
	echo '},'
done
echo '};'
echo 'const size_t shipped_set_count = COUNT_OF(shipped_sets);'
echo '_Static_assert(COUNT_OF(shipped_sets) <= 64, "struct options has one bit for each");'
