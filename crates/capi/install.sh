#!/bin/sh
# Installs chordal.h, both libraries and a pkg-config file.
# usage: install.sh PREFIX [BUILT]    BUILT holds the libraries; by default they are built first.
set -eu
if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    echo "usage: $0 PREFIX [DIRECTORY-OF-BUILT-LIBRARIES]" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
built=${2:-${CARGO_TARGET_DIR:-$here/../../target}/release}
if [ $# -eq 1 ]; then
    cargo build --release --locked --manifest-path "$here/Cargo.toml"
fi
mkdir -p "$1/include" "$1/lib/pkgconfig"
prefix=$(cd "$1" && pwd)
install -m 644 "$here/include/chordal.h" "$prefix/include"
install -m 644 "$built/libchordal_c.a" "$prefix/lib"
soname=$(objdump -p "$built/libchordal_c.so" | sed -n 's/^ *SONAME *//p')
install -m 644 "$built/libchordal_c.so" "$prefix/lib/${soname:?the shared library has no SONAME}"
ln -sf "$soname" "$prefix/lib/libchordal_c.so"
cat >"$prefix/lib/pkgconfig/chordal.pc" <<END
prefix=$(printf '%s' "$prefix" | sed 's/[\\ "#'\'']/\\&/g')

Name: chordal
Description: An optimising compiler back end
Version: $(sed -n 's/^#define CHORDAL_VERSION "\(.*\)"$/\1/p' "$here/include/chordal.h")
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -lchordal_c
Libs.private: -lpthread -lm -ldl
END
