#!/usr/bin/env bash
# Checks that src/lexarray/_core.pyi and the built module define the same names.
# nanobind has its own metaclass and function type, which expose no signatures, so stubtest's messages about those are
# dropped. An allowlist would instead hide every error about a listed name, even that it is missing.
set -u
nanobind='metaclass differs$|is not a function$|staticmethod but runtime is not$|stub does not have \*args parameter "args"$'
! "${BIN:+$BIN/}python" -m mypy.stubtest lexarray._core --concise --ignore-disjoint-bases 2>&1 | grep -Ev "$nanobind"
