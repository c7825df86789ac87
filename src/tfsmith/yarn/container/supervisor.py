# mypy: ignore-errors
# ruff: noqa: RUF005, UP031
"""Runs beside the application master. It decides the job's result, and ends the job.

YARN keeps the closing message after the master has gone, so that message is also how
`tfsmith yarn status` learns what became of each task (see report.py).
"""

import json
import sys
import time

from application_master import ApplicationMaster, load_job

_POLL_SECONDS = 0.25
_LINGER_SECONDS = 2
_READER_SECONDS = 60
_QUOTED_FAILURES = 3
_QUOTED_LINES = 25


def observe(master):
    """Each task as a dict, in a fixed order."""
    # Containers come first: a task records its exit before its container ends.
    containers = master.containers()
    addresses, exits = master.get("address/"), master.get("exit/")
    tasks = []
    for name in sorted(containers, key=lambda name: (name.split(":")[0], len(name), name)):
        state, message = containers[name]
        task = {"name": name, "exit_status": None, "ending": message}
        task["address"] = addresses[name].decode("utf-8") if name in addresses else None
        if name in exits:
            record = json.loads(exits[name].decode("utf-8"))
            task.update(exit_status=record["status"], ending=record["ending"])
            task["state"] = "FAILED" if record["status"] else "SUCCEEDED"
        elif state in ("FAILED", "KILLED", "SUCCEEDED"):
            task["state"] = "FAILED"
        else:
            task["state"] = "RUNNING" if task["address"] else "WAITING"
        tasks.append(task)
    return tasks


def verdict(job, tasks, waited):
    """The job's state and the reason for it, or None while it is still running."""
    if any(task["state"] == "FAILED" for task in tasks):
        return "FAILED", ""
    awaited = [task for task in tasks if task["name"].split(":")[0] in job["awaited"]]
    if awaited and all(task["state"] == "SUCCEEDED" for task in awaited):
        return "SUCCEEDED", ""
    waiting = sum(task["state"] == "WAITING" for task in tasks)
    if waiting and waited > job["start_seconds"]:
        reason = "%d of %d tasks had not started after %d seconds: the queue has no room for all"
        return "FAILED", reason % (waiting, len(tasks), job["start_seconds"])
    return None


def describe_failure(task):
    status = task["exit_status"]
    if status is None:
        how = "was ended by YARN"
    else:
        how = "was killed by signal %d" % -status if status < 0 else "exited with %d" % status
    lines = [line[:400] for line in task["ending"].splitlines() if line.strip()]
    quoted = lines[:3] if status is None else lines[-_QUOTED_LINES:]
    return ["%s %s" % (task["name"], how)] + ["  " + line for line in quoted]


def closing_message(reason, tasks, failed_first):
    """Those that failed first come first: the others have often only lost their peers."""
    failed = [task for task in tasks if task["state"] == "FAILED"]
    failed.sort(key=lambda task: task["name"] not in failed_first)
    lines = [reason] if reason else []
    for task in failed[:_QUOTED_FAILURES]:
        lines += describe_failure(task)
    return "\n".join(lines + [table(tasks)])


def table(tasks):
    row = "%(name)s %(state)s %(exit_status)s %(address)s"
    return "\n".join(["Tasks:"] + [(row % task).replace(" None", " -") for task in tasks])


def wait_until(condition, seconds):
    deadline = time.time() + seconds
    while not condition() and time.time() < deadline:
        time.sleep(_POLL_SECONDS)


def main():
    job, master, started = load_job(), ApplicationMaster(), time.time()
    result = None
    while result is None:
        time.sleep(_POLL_SECONDS)
        tasks = observe(master)
        master.put("status/tasks", table(tasks))
        result = verdict(job, tasks, time.time() - started)
    state, reason = result
    failed_first = [task["name"] for task in tasks if task["state"] == "FAILED"]

    # The task that is to blame may be slower to exit than those that it brought down.
    wait_until(lambda: all(t["state"] != "RUNNING" for t in observe(master)), _LINGER_SECONDS)
    tasks = observe(master)
    for task in tasks:
        # Once the work is done, a server that fails for want of its clients is no failure.
        if task["state"] not in ("SUCCEEDED", state):
            task.update(state="STOPPED", exit_status=None)
    master.put("status/tasks", table(tasks))
    master.put("status/done", state)
    if job["watched"] or master.get("status/watched"):
        wait_until(lambda: master.get("status/seen"), _READER_SECONDS)
    master.shut_down(state, closing_message(reason, tasks, failed_first))
    time.sleep(_READER_SECONDS)  # If we exit first, skein puts its own message in place of ours.


if __name__ == "__main__":
    sys.exit(main())
