#!/usr/bin/env bash
# ./dev soak: builds the soak job, and runs it for a while or kills its locales.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

need_packages test-build >&2
build test soak_job corbel_watch >&2
exec python3 -B "$root/tools/soak.py" --build "$root/build/test" "$@"
