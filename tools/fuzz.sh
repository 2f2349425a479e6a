#!/usr/bin/env bash
# Fuzzes each target of tests/fuzz_targets.py for FUZZ_SECONDS, FUZZ_JOBS at a time, with coverage of both Python and the
# core, under AddressSanitizer and UBSan. Needs Linux and Clang. A failing input is left in build/fuzz/.
set -euo pipefail
source "$(dirname "$0")/instrumented.sh"

instrument fuzz clang++ "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function -fno-sanitize-recover=all"
runtime="$("$BIN/python" -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so"
printf '%s\n' ${@:-scanner korean search duplicates model vectors tokenizer subwords corpus json_field conll kakaotalk \
    vocab_txt vocab_json sentencepiece tiktoken tokenizer_config} |
    xargs -P "${FUZZ_JOBS:-2}" -I{} env LD_PRELOAD="$runtime $(clang++ -print-file-name=libstdc++.so)" \
        ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 OPENBLAS_NUM_THREADS=1 \
        bash -c '"$BIN/python" tools/fuzz.py {} -max_total_time="${FUZZ_SECONDS:-600}" >build/fuzz/{}.log 2>&1
            status=$?; echo "{}: $(tail -n 1 build/fuzz/{}.log)"; exit $status'
