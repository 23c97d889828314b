AC_INIT([trapprof], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
PKG_CHECK_MODULES([CAPSTONE], [capstone])
PKG_CHECK_MODULES([TOOLS], [libbsd libdw libelf zlib json-c ncursesw])
PKG_CHECK_MODULES([CHECK], [check])
AM_CONDITIONAL([I386], [true])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
