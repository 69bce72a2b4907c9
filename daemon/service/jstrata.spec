# Packs the folder of `make portable`, so that one package fits RHEL 8, RHEL 9 and their relatives.
# `make rpm` defines jstrata_version and portable_folder.
Name: jstrata
Version: %{jstrata_version}
Release: 1
Summary: Always-on history of what every JVM thread was doing
License: See /opt/jstrata/share/licenses
AutoReqProv: no
Requires: glibc >= 2.28
Requires(post): systemd

%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# What the rpm of RHEL 8 can read.
%global _binary_payload w6.gzdio

%description
jstrata takes periodic thread dumps over the HotSpot attach socket, with no
agent and no restart, keeps them in SQLite, and serves a call-tree UI.

It attaches to nothing until jstrata.service is enabled.

%install
DESTDIR=%{buildroot} PREFIX=/usr %{portable_folder}/install
rm %{buildroot}/opt/jstrata/install

%post
systemd-sysusers /usr/lib/sysusers.d/jstrata.conf
[ ! -d /run/systemd/system ] || systemctl daemon-reload

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now jstrata.socket jstrata.service
fi

# An upgrade restarts the service only if it is running.
%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    [ "$1" = 0 ] || systemctl try-restart jstrata.service || :
fi

%files
/opt/jstrata
/usr/bin/jstrata
/usr/lib/systemd/system/jstrata.*
/usr/lib/sysusers.d/jstrata.conf
/usr/lib/tmpfiles.d/jstrata.conf
/usr/share/bash-completion/completions/jstrata
%doc /usr/share/doc/jstrata
%doc /usr/share/man/man?/jstrata*
%dir /etc/jstrata
%config(noreplace) /etc/jstrata/jstrata.conf
