# Each folder's sources.am adds to these lists.
# Run during a hit: no libc, no vector registers.
hit_path_sources = $(os_sources)
# Those of them that the tools use too.
os_sources =
# The rest of src/core, for the library and the tools.
common_sources =
# The rest of the library's internals.
library_sources =
# What the library and its dependencies would take from libc.
nolibc_sources =
# The library's constructor and exports.
agent_sources =
# The image's own, and the files that it needs compiled a second time.
image_sources =
mapped_sources =
# For both tools.
tools_sources =
query_sources =
launch_sources =
report_sources =
unit_tests =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

# Each side sees src/core and itself, so the compiler keeps the library and the tools apart.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src/core
lib_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/src/lib -I$(srcdir)/include $(CAPSTONE_CFLAGS)
tools_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/src/tools $(TOOLS_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wconversion $(WERROR) $(SANITIZERS)
AM_LDFLAGS = $(SANITIZERS)

## The library

# What code inside another's process needs, whatever the builder asks for. LTO would bring calls
# to memcpy back and cannot see into assembly; -fexceptions would make us depend on libgcc_s.
inside_cflags = $(AM_CFLAGS) -fvisibility=hidden
inside_overrides = -fPIC -fasynchronous-unwind-tables -fno-exceptions -fno-lto -fno-sanitize=all \
	-Wp,-U_FORTIFY_SOURCE
hit_path_overrides = $(inside_overrides) -mgeneral-regs-only -ffreestanding -fno-stack-protector \
	$(HIT_PATH_CFLAGS)

# Automake puts the builder's CFLAGS after ours, so these go at the end of CFLAGS itself.
inside_objects = $(libinside_a_OBJECTS) $(libinside32_a_OBJECTS) $(libtrapprof_so_OBJECTS) \
	$(lib32_libtrapprof_so_OBJECTS)
hit_path_objects = $(libhit_a_OBJECTS) $(libhit32_a_OBJECTS) $(libnolibc_a_OBJECTS) \
	$(libnolibc32_a_OBJECTS) $(trapprof_image_so_OBJECTS) $(lib32_trapprof_image_so_OBJECTS)
$(inside_objects): override CFLAGS += $(inside_overrides)
$(hit_path_objects): override CFLAGS += $(hit_path_overrides)

# Without libc, one build loads under any glibc and under musl. The start files would supply i386's
# get_pc_thunk functions without unwind rules, and a thread cancelled in one would skip its cleanups.
library_link = $(CCLD) $(CFLAGS) $(LDFLAGS) $(inside_overrides) -shared -nostdlib \
	-Wl,-z,now,-z,relro,-z,initfirst,-z,nodelete,-z,defs,-z,noexecstack,-z,text \
	-Wl,--exclude-libs,ALL,--as-needed,-soname,libtrapprof.so -Wl,-T,$(library_script)
library_script = $(srcdir)/src/lib/unwind/thunk_banks.ld
EXTRA_DIST += $(library_script)
library_libs = $(CAPSTONE_LDFLAGS) -l:libcapstone.a -liberty

noinst_LIBRARIES = libhit.a libinside.a libnolibc.a libtools.a libquery.a
libhit_a_SOURCES = $(hit_path_sources)
libhit_a_CPPFLAGS = $(lib_cppflags)
libhit_a_CFLAGS = $(inside_cflags)
libinside_a_SOURCES = $(common_sources) $(library_sources)
libinside_a_CPPFLAGS = $(lib_cppflags)
libinside_a_CFLAGS = $(inside_cflags)
libnolibc_a_SOURCES = $(nolibc_sources)
libnolibc_a_CPPFLAGS = $(lib_cppflags)
libnolibc_a_CFLAGS = $(inside_cflags)

# The shared libraries are _PROGRAMS to Automake: libtool has no way to build two word sizes.
lib64execdir = $(libdir)
lib64exec_PROGRAMS = libtrapprof.so trapprof-image.so
libtrapprof_so_SOURCES = $(agent_sources)
libtrapprof_so_CPPFLAGS = $(lib_cppflags)
libtrapprof_so_CFLAGS = $(inside_cflags)
libtrapprof_so_LINK = $(library_link) -o $@
libtrapprof_so_LDADD = libinside.a libhit.a $(library_libs) libnolibc.a libhit.a -lgcc

lib32dir = $(exec_prefix)/lib32
lib32execdir = $(lib32dir)
if I386
noinst_LIBRARIES += libhit32.a libinside32.a libnolibc32.a
lib32exec_PROGRAMS = lib32/libtrapprof.so lib32/trapprof-image.so
endif
libhit32_a_SOURCES = $(libhit_a_SOURCES)
libhit32_a_CPPFLAGS = $(lib_cppflags) -m32
libhit32_a_CFLAGS = $(inside_cflags)
libinside32_a_SOURCES = $(libinside_a_SOURCES)
libinside32_a_CPPFLAGS = $(lib_cppflags) -m32
libinside32_a_CFLAGS = $(inside_cflags)
libnolibc32_a_SOURCES = $(nolibc_sources)
libnolibc32_a_CPPFLAGS = $(lib_cppflags) -m32
libnolibc32_a_CFLAGS = $(inside_cflags)
lib32_libtrapprof_so_SOURCES = $(agent_sources)
lib32_libtrapprof_so_CPPFLAGS = $(lib_cppflags) -m32
lib32_libtrapprof_so_CFLAGS = $(inside_cflags)
lib32_libtrapprof_so_LINK = $(library_link) -m32 -o $@
lib32_libtrapprof_so_LDADD = libinside32.a libhit32.a $(library_libs) libnolibc32.a libhit32.a -lgcc

# The image: the library as the launcher maps it, with no TLS and only relative relocations. Its own
# objects come first, so the linker takes from the archives only what is the same in both.
image_link = $(CCLD) $(CFLAGS) $(LDFLAGS) $(inside_overrides) -static-pie -nostdlib \
	-Wl,-e,image_control,-z,noexecstack,-z,text,-z,norelro,--build-id,--eh-frame-hdr \
	-Wl,-T,$(library_script)
trapprof_image_so_SOURCES = $(image_sources) $(mapped_sources)
trapprof_image_so_CPPFLAGS = $(lib_cppflags) -DMAPPED_IMAGE
trapprof_image_so_CFLAGS = $(inside_cflags)
trapprof_image_so_LINK = $(image_link) -o $@
trapprof_image_so_LDADD = $(libtrapprof_so_LDADD)
lib32_trapprof_image_so_SOURCES = $(trapprof_image_so_SOURCES)
lib32_trapprof_image_so_CPPFLAGS = $(trapprof_image_so_CPPFLAGS) -m32
lib32_trapprof_image_so_CFLAGS = $(inside_cflags)
lib32_trapprof_image_so_LINK = $(image_link) -m32 -o $@
lib32_trapprof_image_so_LDADD = $(lib32_libtrapprof_so_LDADD)

# The launcher looks for this tree beside itself, then in ../lib/trapprof.
preloaddir = $(dir $(bindir:/=))lib/trapprof/preload
link_preload_tree = $(SHELL) $(srcdir)/scripts/link-preload-tree
preload/.stamp: Makefile
	$(AM_V_GEN)$(link_preload_tree) preload '$(LOADER_LIB)' libtrapprof.so \
		$(firstword $(lib32exec_PROGRAMS))
	@touch $@
EXTRA_trapprof_DEPENDENCIES = preload/.stamp

## The tools

bin_PROGRAMS = trapprof trapprof-report
libtools_a_SOURCES = $(common_sources) $(tools_sources) $(os_sources)
libtools_a_CPPFLAGS = $(tools_cppflags)
libquery_a_SOURCES = $(query_sources)
libquery_a_CPPFLAGS = $(tools_cppflags)
tools_libs = libtools.a $(TOOLS_LIBS) -liberty -lm -lpthread
trapprof_SOURCES = $(launch_sources)
trapprof_CPPFLAGS = $(tools_cppflags)
trapprof_LDFLAGS = $(AM_LDFLAGS) -Wl,--as-needed
trapprof_LDADD = $(tools_libs)
trapprof_report_SOURCES = $(report_sources)
trapprof_report_CPPFLAGS = $(tools_cppflags)
trapprof_report_LDFLAGS = $(AM_LDFLAGS) -Wl,--as-needed
trapprof_report_LDADD = libquery.a $(tools_libs)

# For ./bootstrap demo, with plain flags: sanitizer builds cannot be profiled.
examples/pool: $(srcdir)/examples/pool.c
	$(AM_V_CC)$(MKDIR_P) examples && $(CC) -O2 -g -o $@ $(srcdir)/examples/pool.c
CLEANFILES += examples/pool

## Installing

include_HEADERS = include/trapprof.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = trapprof.pc
patchesdir = $(pkgdatadir)/patches
dist_patches_DATA = $(patch_sets)
completionsdir = $(datadir)/bash-completion/completions
dist_completions_DATA = completions/trapprof
dist_doc_DATA = LICENSE README.md
manualdir = $(docdir)/docs
manual_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png)

# Each tool's --help is the one description of its options.
man_MANS = man/trapprof.1 man/trapprof-report.1
dist_man_MANS = man/trapprof.3
man/%.1: $(srcdir)/man/%.1.in $(srcdir)/man/options.awk %
	$(AM_V_GEN)$(MKDIR_P) man && ./$* --help >$@.help && \
		$(AWK) -f $(srcdir)/man/options.awk $@.help $< >$@.new && rm $@.help && mv $@.new $@
CLEANFILES += $(man_MANS)

install-exec-hook:
	$(link_preload_tree) '$(DESTDIR)$(preloaddir)' '$(LOADER_LIB)' \
		'$(DESTDIR)$(libdir)/libtrapprof.so' \
		$(if $(lib32exec_PROGRAMS),'$(DESTDIR)$(lib32dir)/libtrapprof.so')

install-data-hook:
	ln -sf trapprof '$(DESTDIR)$(completionsdir)/trapprof-report'

uninstall-hook:
	rm -rf '$(DESTDIR)$(preloaddir)' '$(DESTDIR)$(completionsdir)/trapprof-report'
	for directory in '$(DESTDIR)$(dir $(preloaddir))' '$(DESTDIR)$(pkgdatadir)' \
			'$(DESTDIR)$(docdir)'; do \
		test ! -d "$$directory" || find "$$directory" -type d -empty -delete; \
	done

EXTRA_DIST += .ci .clang-format .clang-tidy README bench bootstrap debian docs examples \
	man/options.awk man/trapprof.1.in man/trapprof-report.1.in pyproject.toml scripts tests

# A build in the source tree leaves its products in the directories that are copied whole.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) \
		-prune -exec rm -rf {} +
	cd '$(distdir)' && rm -rf $(unit_tests) $(CLEANFILES) debian/trapprof debian/.debhelper \
		debian/*debhelper* debian/*.substvars debian/autoreconf.* debian/files
	ln -sf README.md '$(distdir)/README'

## Tests

# With sanitizers, the unit tests get a checked copy of the library's internals.
if SANITIZE
check_LIBRARIES = libchecked.a
tested_inside = libchecked.a
else
tested_inside = libinside.a
endif
libchecked_a_SOURCES = $(libinside_a_SOURCES)
libchecked_a_CPPFLAGS = $(lib_cppflags)
libchecked_a_CFLAGS = $(inside_cflags) -fPIC

if HAVE_CHECK
check_PROGRAMS = $(unit_tests)
endif

# make check PYTEST_ARGS='tests/cli/test_heaps.py -k pool' runs part of the tests of the tools.
check-local: $(check_PROGRAMS)
if HAVE_CHECK
	@$(PYTHON) $(srcdir)/scripts/run_tests.py $(unit_tests) -- $(PYTEST_ARGS)
else
	@echo "The tests need $(MISSING_FOR_TESTS). Then run configure again." >&2; exit 1
endif

# Under a minute: the unit tests, and each hazard under the jump engine in 64 bits.
.PHONY: check-quick
check-quick:
	@$(MAKE) $(AM_MAKEFLAGS) check PYTEST_ARGS='tests/cli/test_hazards.py -k "64- and jump]"'

clean-local:
	rm -rf preload test-programs test-results

include src/core/base/sources.am
include src/core/arch/sources.am
include src/core/os/sources.am
include src/core/config/sources.am
include src/core/format/sources.am
include src/lib/nolibc/sources.am
include src/lib/modules/sources.am
include src/lib/patch/sources.am
include src/lib/sigtrap/sources.am
include src/lib/unwind/sources.am
include src/lib/writer/sources.am
include src/lib/session/sources.am
include src/lib/stack/sources.am
include src/lib/shadow/sources.am
include src/lib/thread/sources.am
include src/lib/heap/sources.am
include src/lib/hit/sources.am
include src/lib/script/sources.am
include src/lib/sampler/sources.am
include src/lib/instrument/sources.am
include src/lib/runtime/sources.am
include src/lib/agent/sources.am
include src/lib/image/sources.am
include src/tools/util/sources.am
include src/tools/reader/sources.am
include src/tools/symbolize/sources.am
include src/tools/query/sources.am
include src/tools/report/sources.am
include src/tools/report/export/sources.am
include src/tools/ptrace/sources.am
include src/tools/scan/sources.am
include src/tools/inject/sources.am
include src/tools/launch/sources.am
include patches/sources.am
include tests/unit/sources.am
