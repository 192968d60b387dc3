#!/usr/bin/env bash
# ./dev demo: runs examples/heat.cpp on four locales, asks the agent about it halfway, and ends with its leak report.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

[[ $# == 0 ]] || die "demo takes no arguments"
need_packages library agent
heading "Building build/release"
build release heat corbel_cli corbel_watch

# The demo's job and agent stay apart from any others of this user, and from the user's options.
unset "${!CORBEL_@}"
scratch=$(mktemp -d /tmp/corbel-demo.XXXXXX)
export CORBEL_RUN_DIR=$scratch/run PATH=$root/build/release/bin:$PATH
agent='' job=''

stop() {
  [[ -n $1 ]] || return 0
  kill "$1" 2>/dev/null || true
  wait "$1" 2>/dev/null || true
}
trap 'stop "$job"; stop "$agent"; rm -rf "$scratch"' EXIT

show() { printf '\n$ %s\n' "$*"; }
patience=60
mkfifo "$scratch"/{agent_says,job_says,job_hears}

heading "Heat in a plate, watched while it runs"
show corbel agent '&'
corbel agent 2>"$scratch/agent_says" &
agent=$!
exec {agent_says}<"$scratch/agent_says"
read -r -t "$patience" -u "$agent_says" line || die "the agent did not start"
echo "$line"

heat=(corbel run -n 4 heat --pause --picture "$root/build/release/heat.bmp")
show "${heat[@]}" '&'
"${heat[@]}" <"$scratch/job_hears" >"$scratch/job_says" 2>"$scratch/job_errors" &
job=$!
exec {job_hears}>"$scratch/job_hears" {job_says}<"$scratch/job_says"
line=''
until [[ $line == halfway* ]]; do
  if ! IFS= read -r -t "$patience" -u "$job_says" line; then
    cat "$scratch/job_errors" >&2
    die "heat did not get halfway"
  fi
  echo "$line"
done

for question in ps leaks comm; do
  show corbel "$question"
  corbel "$question"
done
stop "$agent"
agent=''

heading "The job goes on to its end. It leaks on purpose, and Corbel says where"
echo >&"$job_hears"
timeout "$patience" cat <&"$job_says" || die "heat did not end"
status=0
wait "$job" || status=$?
job=''
cat "$scratch/job_errors"
[[ $status == 0 ]] || die "heat failed with status $status"
