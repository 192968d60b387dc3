#!/usr/bin/env bash
# Runs a mesh example, which checks its own result, and prints the time of its steps as a measurement.
set -euo pipefail
said=$("$@")
[[ $said =~ ([0-9]+)\ steps:.*took\ ([^ ]+)\ s ]]
echo "{\"seconds\": ${BASH_REMATCH[2]}, \"operations\": ${BASH_REMATCH[1]}}"
