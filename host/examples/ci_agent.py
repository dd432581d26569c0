"""A CI agent. It takes jobs from a queue, and runs them side by side on leased devices.

The queue is standard input. A line is a job, `NAME: REQUIREMENT: COMMAND`, or the word `reload`.

    echo 'kernels: fp8 and count >= 2: pytest tests/kernels' | python ci_agent.py

Without GPUs, try it with `HWPOLICY_MACHINE=4xH100`. `ci_agent.rs` is the same in Rust.
"""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import hwpolicy

#: Each lease is judged on new facts anyway. This finds a GPU that breaks while idle or under a job.
SECONDS_BETWEEN_CHECKS = 5
#: Jobs that run or wait for devices. Any more stay in the queue.
MOST_JOBS = 256


def main() -> int:
    client = hwpolicy.Client()
    stop = threading.Event()
    threading.Thread(target=watch_health, args=(client, stop), daemon=True).start()

    jobs = []
    with ThreadPoolExecutor(MOST_JOBS) as threads:
        for line in map(str.strip, sys.stdin):
            if line == "reload":
                reload(client)
            elif line:
                jobs.append(threads.submit(take, client, line))
    stop.set()
    return 0 if all(job.result() for job in jobs) else 1


def reload(client: hwpolicy.Client) -> None:
    try:
        client.request("reload")
        say("reloaded")
    except hwpolicy.Error as error:
        say(f"not reloaded: {error}")


def take(client: hwpolicy.Client, job: str) -> bool:
    """Runs one job when its devices are free. False if it failed, or could not be judged."""
    if len(parts := job.split(": ", 2)) != 3:
        say(f"{job}: failed; a job is `NAME: REQUIREMENT: COMMAND`")
        return False
    name, needs, script = parts
    try:
        with client.lease(needs, holder=name) as held:
            say(f"{name}: started on devices {list(held.devices)}")
            env = os.environ | held.env
            code = subprocess.call(["sh", "-c", script], env=env, stdin=subprocess.DEVNULL)
    except hwpolicy.Unmet as unmet:
        say(f"{name}: left for another agent; it {unmet}")
        return True
    except hwpolicy.Undecided as error:
        say(f"{name}: undecided; {error}")
        return False
    except hwpolicy.Error as error:
        say(f"{name}: failed; {error}")
        return False
    say(f"{name}: passed" if code == 0 else f"{name}: failed; exit status: {code}")
    return code == 0


def watch_health(client: hwpolicy.Client, stop: threading.Event) -> None:
    """Tells of each new trouble. A real agent would page someone."""
    known: set[str] = set()
    while True:
        found = troubles(client)
        for trouble in sorted(found - known):
            say(f"needs repair: {trouble}")
        known = found
        if stop.wait(SECONDS_BETWEEN_CHECKS):
            return


def troubles(client: hwpolicy.Client) -> set[str]:
    try:
        devices = client.request("probe")
        faults = client.request("snapshot").get("faults", [])
    except hwpolicy.Error as error:
        return {str(error)}
    found = {f"the {fault['platform']} probe failed: {fault['message']}" for fault in faults}
    return found | {f"device {d['index']} is broken: {d['broken']}" for d in devices if d["broken"]}


def say(line: str) -> None:
    """One write, so that threads do not mix their lines."""
    print(line + "\n", end="", flush=True)


if __name__ == "__main__":
    sys.exit(main())
