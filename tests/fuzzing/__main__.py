"""Fuzz the readers under a memory and time cap: `python -m tests.fuzzing [TARGET ...]`."""

import argparse
import multiprocessing
import resource
import signal
import sys
import time
import traceback
from collections import Counter

from tests.fuzzing.targets import TARGETS, try_seed

MEMORY_CAP_MB = 1024
CPU_CAP_S = 20


def fuzz(target, seed, cpu_s, faults):
    """Runs in a child, which ends if one input passes a cap. `seed` tells the parent which."""
    # Libraries reserve more than they touch, so the hard stop lies above the cap.
    resource.setrlimit(resource.RLIMIT_DATA, (4 * MEMORY_CAP_MB << 20,) * 2)
    places = Counter()
    while cpu_s.value > 0:
        signal.setitimer(signal.ITIMER_PROF, CPU_CAP_S)
        started = time.process_time()
        try:
            try_seed(target, seed.value)
        except BaseException as error:  # a panic in Rust is no `Exception`
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}:{frame.lineno}"
            places[place] += 1
            faults.value += 1
            if places[place] == 1:
                print(f"{target}, seed {seed.value}: {error!r:.200} at {place}", flush=True)
        cpu_s.value -= time.process_time() - started
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10 > MEMORY_CAP_MB:
            sys.exit(f"The input took more than {MEMORY_CAP_MB} MB.")
        seed.value += 1


def count_faults(target, first_seed, seconds):
    processes = multiprocessing.get_context("fork")
    seed, faults = processes.RawValue("q", first_seed), processes.RawValue("q", 0)
    cpu_s = processes.RawValue("d", seconds)
    while cpu_s.value > 0:
        child = processes.Process(target=fuzz, args=(target, seed, cpu_s, faults))
        child.start()
        child.join()
        if child.exitcode:
            ending = f"ran past {CPU_CAP_S} s" if child.exitcode == -signal.SIGPROF else "crashed"
            print(f"{target}, seed {seed.value}: {ending}, with exit code {child.exitcode}")
            faults.value += 1
            seed.value += 1
            cpu_s.value -= 1
    print(f"{target}: {seed.value - first_seed:,} inputs, {faults.value:,} faults", flush=True)
    return faults.value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time for each target")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--once", action="store_true", help="try that seed alone, with no caps")
    arguments = parser.parse_args()
    if arguments.once:
        print([try_seed(target, arguments.seed) for target in arguments.targets])
    elif sum(count_faults(name, arguments.seed, arguments.seconds) for name in arguments.targets):
        sys.exit(1)


if __name__ == "__main__":
    main()
