# shellcheck shell=sh
# Sourced by the other scripts, for the tools that only development needs.

cache=${THOTHCHECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/thothcheck}

# need PROGRAM [VERSION] puts a program on PATH, from conda-forge if it is not there already.
need() {
	command -v "$1" >/dev/null && return
	prefix=$cache/$1${2:+-$2}
	if [ ! -x "$prefix/bin/$1" ]; then
		command -v micromamba >/dev/null || { echo "$1 is missing: install it, or micromamba" >&2; exit 1; }
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1${2:+=$2}" >&2
	fi
	PATH=$PATH:$prefix/bin
}
