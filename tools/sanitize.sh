#!/usr/bin/env bash
# Runs the tests with the core under AddressSanitizer and UBSan, then the threaded counting under
# ThreadSanitizer. Needs Linux and GCC. CBOW and fastText are left out of the latter: they share rows on purpose.
set -euo pipefail
source "$(dirname "$0")/instrumented.sh"

instrument address g++ "-fsanitize=address,undefined -fno-sanitize-recover=all -DLEXARRAY_PLAIN_MEMORY"
# Python does not free everything at exit, and C++ exceptions need their library loaded with the sanitizer.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
    "$BIN/pytest" -q -n 2 --dist loadfile --capture=sys 2>&1 | tee build/address/log
# Dask retries the task of a worker that a sanitizer stopped, so the tests alone can pass.
if grep -E "runtime error|ERROR: AddressSanitizer" build/address/log; then exit 1; fi

instrument thread g++ "-fsanitize=thread -DLEXARRAY_PLAIN_MEMORY"
LD_PRELOAD="$(g++ -print-file-name=libtsan.so)" TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 \
    "$BIN/python" -m pytest -q --capture=sys tests/words/test_scanner.py tests/words/test_splitters.py \
    tests/words/test_word_cache.py tests/arrays/test_selection.py tests/words/test_spans.py \
    tests/korean/test_korean_native.py tests/subwords tests/search tests/arrays/test_processes.py \
    tests/vectors/test_update_steps.py -k "thread or internal_block or skipping or selection or every_path"
