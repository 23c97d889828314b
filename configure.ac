AC_PREREQ([2.69])
AC_INIT([trapprof], [0.1.0])
AC_CONFIG_SRCDIR([src/core/format/profile_format.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
dnl Makefile.am needs GNU make, for its target-specific variables.
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AS
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_PROG_PKG_CONFIG],
	[m4_fatal([pkg-config's macros are missing: install pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

AC_ARG_ENABLE([i386],
	[AS_HELP_STRING([--disable-i386],
		[leave out the library for 32-bit programs (default: build it if possible)])],
	[], [enable_i386=auto])
AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [make compiler warnings errors])],
	[], [enable_werror=no])
AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers],
		[build both tools and the unit tests with ASan and UBSan])],
	[], [enable_sanitizers=no])
AC_ARG_VAR([PYTHON], [the Python that has pytest, for make check])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

AC_MSG_CHECKING([for x86-64 Linux with glibc 2.34 or later])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
#include <features.h>
#if !defined __x86_64__ || defined __ILP32__ || !defined __linux__ || !__GLIBC_PREREQ(2, 34)
#error unsupported
#endif
]])], [AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	 AC_MSG_ERROR([trapprof builds only on x86-64 Linux with glibc 2.34 or later])])

dnl Everything that is missing is named in one message, at the end of the checks.
missing=
dnl MISSING(WHAT, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([MISSING], [missing="$missing
  $1: install $2 (Debian, Ubuntu) or $3 (Fedora)"])

dnl NEED_MODULE(PKG-CONFIG-NAME, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([NEED_MODULE], [
	AC_MSG_CHECKING([for $1])
	PKG_CHECK_EXISTS([$1], [AC_MSG_RESULT([yes])],
		[AC_MSG_RESULT([no])
		 MISSING([$1], [$2], [$3])])])

dnl TRY_LINK(WHAT, FLAGS, LIBRARIES, HEADERS, BODY, IF-NOT)
AC_DEFUN([TRY_LINK], [
	AC_MSG_CHECKING([for $1])
	saved_CFLAGS=$CFLAGS saved_LIBS=$LIBS
	CFLAGS="$CFLAGS $2" LIBS="$3 $LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([$4], [$5])], [AC_MSG_RESULT([yes])],
		[AC_MSG_RESULT([no])
		 $6])
	CFLAGS=$saved_CFLAGS LIBS=$saved_LIBS])

dnl TRY_CAPSTONE(FLAGS, IF-NOT) and TRY_LIBIBERTY(FLAGS, IF-NOT)
AC_DEFUN([TRY_CAPSTONE], [TRY_LINK([capstone's static library $1],
	[$CAPSTONE_CFLAGS $1], [$CAPSTONE_LDFLAGS -l:libcapstone.a],
	[[#include <capstone.h>]], [[return !cs_support(CS_ARCH_X86);]], [$2])])
AC_DEFUN([TRY_LIBIBERTY], [TRY_LINK([libiberty $1], [$1], [-liberty],
	[[int rust_demangle_callback(const char *, int, void *, void *);]],
	[[return rust_demangle_callback("", 0, 0, 0);]], [$2])])

NEED_MODULE([libbsd], [libbsd-dev], [libbsd-devel])
NEED_MODULE([libdw], [libdw-dev], [elfutils-devel])
NEED_MODULE([libelf], [libelf-dev], [elfutils-libelf-devel])
NEED_MODULE([libdebuginfod], [libdebuginfod-dev], [elfutils-debuginfod-client-devel])
NEED_MODULE([libpcre2-8], [libpcre2-dev], [pcre2-devel])
NEED_MODULE([liblzma], [liblzma-dev], [xz-devel])
NEED_MODULE([libzstd], [libzstd-dev], [libzstd-devel])
NEED_MODULE([zlib], [zlib1g-dev], [zlib-devel])
NEED_MODULE([json-c], [libjson-c-dev], [json-c-devel])
NEED_MODULE([ncursesw], [libncurses-dev], [ncurses-devel])
TRY_LIBIBERTY([], [MISSING([libiberty], [libiberty-dev], [binutils-devel])])
PKG_CHECK_MODULES([CAPSTONE], [capstone >= 4], [
	for word in $CAPSTONE_LIBS; do
		AS_CASE([$word], [-L*], [CAPSTONE_LDFLAGS="$CAPSTONE_LDFLAGS $word"])
	done
	TRY_CAPSTONE([], [MISSING([libcapstone.a], [libcapstone-dev], [capstone-static])])
], [MISSING([capstone], [libcapstone-dev], [capstone-devel and capstone-static])])
AC_SUBST([CAPSTONE_LDFLAGS])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these are missing:$missing])])
PKG_CHECK_MODULES([TOOLS], [libbsd libdw libelf libpcre2-8 liblzma libzstd zlib json-c ncursesw])

AS_IF([test "$enable_i386" != no], [
	TRY_LINK([a 32-bit C library], [-m32], [], [[#include <errno.h>]], [[return errno;]],
		[MISSING([a 32-bit C library], [gcc-multilib], [glibc-devel.i686])])
	TRY_LIBIBERTY([-m32],
		[MISSING([32-bit libiberty], [libiberty-dev:i386], [binutils-devel.i686])])
	TRY_CAPSTONE([-m32],
		[MISSING([32-bit capstone], [libcapstone-dev:i386], [capstone-static.i686])])
	dnl The linker passes over a 64-bit capstone, and may then find another release.
	AS_IF([test -z "$missing" && test -n "$CAPSTONE_LDFLAGS"], [
		AC_MSG_CHECKING([whether the 32-bit capstone matches its header])
		saved_CFLAGS=$CFLAGS saved_LIBS=$LIBS
		CFLAGS="$CFLAGS $CAPSTONE_CFLAGS -m32" LIBS="$CAPSTONE_LDFLAGS -l:libcapstone.a"
		AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <capstone.h>]],
				[[return cs_version(0, 0) >> 8 != CS_API_MAJOR;]])],
			[AC_MSG_RESULT([yes])],
			[AC_MSG_RESULT([no])
			 missing="
  a 32-bit libcapstone.a of the same release as the 64-bit one"],
			[AC_MSG_RESULT([unknown])])
		CFLAGS=$saved_CFLAGS LIBS=$saved_LIBS])
	AS_IF([test -z "$missing"], [enable_i386=yes],
	      [test "$enable_i386" = yes],
	      [AC_MSG_ERROR([--enable-i386 needs these:$missing])],
	      [enable_i386=no
	       AC_MSG_WARN([32-bit programs cannot be profiled without these:$missing])])])
AM_CONDITIONAL([I386], [test "$enable_i386" = yes])

dnl Only make check needs these.
missing=
PKG_CHECK_MODULES([CHECK], [check], [], [MISSING([Check], [check], [check-devel])])
AS_IF([test "$enable_i386" = yes], [TRY_LINK([Check -m32], [-m32], [$CHECK_LIBS],
	[[#include <check.h>]], [[return !suite_create("");]],
	[MISSING([32-bit Check], [check:i386], [check-devel.i686])])])
AS_IF([test -z "$missing"], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_SUBST([MISSING_FOR_TESTS], [`echo $missing`])

dnl The loader expands $LIB to plain "lib" for 64-bit programs on Arch, for 32-bit ones on Fedora.
AC_MSG_CHECKING([what the loader expands \$LIB to])
LOADER_LIB=`/lib64/ld-linux-x86-64.so.2 --list-diagnostics 2>/dev/null |
	sed -n 's/^dl_dst_lib="\(.*\)"$/\1/p'`
AC_MSG_RESULT([${LOADER_LIB:-unknown}])
AC_SUBST([LOADER_LIB])

dnl ADD_IF_KNOWN(VARIABLE, FLAG): gcc and clang each lack some of the other's flags.
AC_DEFUN([ADD_IF_KNOWN], [TRY_LINK([$2], [-Werror $2], [], [], [], [$1=${$1% $2}])])
HIT_PATH_CFLAGS=
m4_foreach_w([flag], [-fno-tree-loop-distribute-patterns -mstringop-strategy=libcall -fno-instrument-functions
		      -fno-profile-arcs -fno-stack-clash-protection -fcf-protection=none], [
	HIT_PATH_CFLAGS="$HIT_PATH_CFLAGS flag"
	ADD_IF_KNOWN([HIT_PATH_CFLAGS], flag)])
AC_SUBST([HIT_PATH_CFLAGS])

AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AS_IF([test "$enable_sanitizers" = yes], [
	SANITIZERS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
	TRY_LINK([the sanitizers], [$SANITIZERS], [], [], [],
		[AC_MSG_ERROR([the sanitizers' libraries are missing: install libasan and libubsan
for gcc, or libclang-rt-dev for clang])])])
AC_SUBST([SANITIZERS])
AM_CONDITIONAL([SANITIZE], [test "$enable_sanitizers" = yes])

AC_CONFIG_FILES([Makefile trapprof.pc])
AC_OUTPUT
AC_MSG_NOTICE([32-bit library: $enable_i386; unit tests: $have_check; sanitizers: $enable_sanitizers])
