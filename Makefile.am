# Each directory's sources.am adds to these lists.
# run during a hit: no libc, no vector registers
hit_path_sources =
# the rest of src/common, for the library and the tools
common_sources =
# the rest of the library's internals
library_sources =
# the library's constructor and exports
preload_sources =
# for both tools
names_sources =
launch_sources =
report_sources =
unit_tests =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir)/include $(CAPSTONE_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wconversion -Werror
inside_cflags = $(AM_CFLAGS) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables
hit_path_cflags = $(inside_cflags) -mgeneral-regs-only -fno-stack-protector -ffreestanding \
	-fno-tree-loop-distribute-patterns -U_FORTIFY_SOURCE
library_ldflags = -shared -Wl,-z,now,-z,initfirst,-z,nodelete,-z,defs,-z,noexecstack \
	-Wl,--exclude-libs,ALL -Wl,-soname,libtrapprof.so
library_libs = -l:libcapstone.a -liberty

bin_PROGRAMS = trapprof trapprof-report
noinst_PROGRAMS = libtrapprof.so lib32/libtrapprof.so
noinst_LIBRARIES = libhit.a libinside.a libtools.a libhit32.a

libhit_a_SOURCES = $(hit_path_sources)
libhit_a_CFLAGS = $(hit_path_cflags)
libinside_a_SOURCES = $(common_sources) $(library_sources)
libinside_a_CFLAGS = $(inside_cflags)
inside_libs = libinside.a libhit.a libinside.a libhit.a
libtrapprof_so_SOURCES = $(preload_sources)
libtrapprof_so_CFLAGS = $(inside_cflags)
libtrapprof_so_LDFLAGS = $(library_ldflags)
libtrapprof_so_LDADD = $(inside_libs) $(library_libs)

libhit32_a_SOURCES = $(hit_path_sources)
libhit32_a_CFLAGS = $(hit_path_cflags) -m32
libhit32_a_CCASFLAGS = -m32
lib32_libtrapprof_so_SOURCES = $(preload_sources) $(common_sources) $(library_sources)
lib32_libtrapprof_so_CFLAGS = $(inside_cflags) -m32
lib32_libtrapprof_so_CCASFLAGS = -m32
lib32_libtrapprof_so_LDFLAGS = $(library_ldflags) -L/usr/lib/i386-linux-gnu
lib32_libtrapprof_so_LDADD = libhit32.a $(library_libs)

libtools_a_SOURCES = $(common_sources) $(names_sources) src/common/sys.c src/common/arena.c
libtools_a_CFLAGS = $(AM_CFLAGS) $(TOOLS_CFLAGS)
tools_libs = libtools.a $(TOOLS_LIBS) -liberty -lm -lpthread
trapprof_SOURCES = $(launch_sources)
trapprof_CFLAGS = $(AM_CFLAGS) $(TOOLS_CFLAGS)
trapprof_LDADD = $(tools_libs)
trapprof_report_SOURCES = $(report_sources)
trapprof_report_CFLAGS = $(AM_CFLAGS) $(TOOLS_CFLAGS)
trapprof_report_LDADD = $(tools_libs)

check_PROGRAMS = $(unit_tests)
TESTS = $(unit_tests)

include src/common/sources.am
include src/modules/sources.am
include src/probe/sources.am
include src/unwind/sources.am
include src/record/sources.am
include src/hit/sources.am
include src/signals/sources.am
include src/preload/sources.am
include src/attach/sources.am
include src/names/sources.am
include src/launch/sources.am
include src/report/sources.am
include src/report/export/sources.am
