AC_PREREQ([2.69])
AC_INIT([jstrata], [1.1.0])
AC_CONFIG_SRCDIR([daemon/cli/main.c])
AC_CONFIG_AUX_DIR([.build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

dnl `make check-old-libraries` builds with these versions. RHEL 9 and Ubuntu 22.04 have them or newer.
PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.68 sqlite3 >= 3.34 libmicrohttpd >= 0.9.72
                           jansson >= 2.13 zlib libxxhash >= 0.8 libsystemd
                           libcurl >= 7.74 libarchive >= 3.4])
PKG_CHECK_MODULES([READER], [glib-2.0 libdw >= 0.183 libelf])
AC_DEFINE([GLIB_VERSION_MIN_REQUIRED], [GLIB_VERSION_2_68])
AC_DEFINE([GLIB_VERSION_MAX_ALLOWED], [GLIB_VERSION_2_68])

dnl The release tarball carries what these two make, so only a checkout needs them.
AC_CHECK_PROG([NPM], [npm], [npm], [false])
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown], [false])

dnl The manual says /etc/jstrata, so only a prefix that was asked for moves it.
AS_IF([test "$sysconfdir" = '${prefix}/etc' && { test "$prefix" = NONE || test "$prefix" = /usr; }],
      [sysconfdir=/etc])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

dnl The broker has a process for each JVM, and linked statically each has half the resident size.
dnl That fails without a static libc, or under a sanitizer. With -rpath it links, and then crashes.
AC_MSG_CHECKING([whether the broker can be linked statically])
saved_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -fPIE -static-pie"
AS_CASE([$CFLAGS], [*-fsanitize*], [],
        [AC_RUN_IFELSE([AC_LANG_PROGRAM()], [BROKER_LDFLAGS=-static-pie], [], [:])])
LDFLAGS=$saved_LDFLAGS
AC_MSG_RESULT([${BROKER_LDFLAGS:-no}])
AC_SUBST([BROKER_LDFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
