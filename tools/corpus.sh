#!/usr/bin/env bash
# ./dev corpus: builds the leak corpus, and has Corbel, LeakSanitizer and Valgrind each check it.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

need_packages test-build leak_peers >&2
build test leak_corpus >&2
exec python3 -B "$root/tools/corpus.py" --build "$root/build/test" "$@"
