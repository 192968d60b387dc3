"""./dev soak: random mixes of all that a program can do, checked against serial models; and kills of random locales."""

import argparse
import random
import shutil
import sys
import tempfile
from pathlib import Path

from soak_job import Fault
from soak_kills import kill_locales
from soak_mixes import soak


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, help="how long the mixes run (5, or 0 with --kills)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="decides every job and kill")
    parser.add_argument("--kills", type=int, default=0, help="how many jobs then lose a locale")
    parser.add_argument("--patience", type=float, default=60, help="seconds without progress that count as a hang")
    parser.add_argument("--build", type=Path, required=True, help="the build to use")
    options = parser.parse_args()
    minutes = options.minutes if options.minutes is not None else 0 if options.kills else 5
    if not 0 <= minutes < 1e6 or options.kills < 0 or minutes == options.kills == 0 or not options.patience > 0:
        parser.error("give a positive number of minutes or of kills, and a positive patience")

    build = options.build.resolve()
    # Not in the build, whose path may be too long for the agent's socket.
    folder = Path(tempfile.mkdtemp(prefix="corbel-soak-"))
    print(f"Seed {options.seed}", flush=True)
    try:
        if minutes > 0:
            soak(build, folder, options.seed, 60 * minutes, options.patience)
        if options.kills > 0:
            kill_locales(build, folder, options.seed, options.kills, options.patience)
    except Fault as fault:
        kills = f" --kills {options.kills}" if options.kills else ""
        print(f"FAILED: {fault}\n  to repeat the whole run: ./dev soak {minutes:g} --seed {options.seed}{kills}")
        return 1
    except KeyboardInterrupt:
        shutil.rmtree(folder, ignore_errors=True)
        return 130
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
