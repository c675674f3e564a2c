"""Synthetic notes of about 1 KB each, for timing. They say nothing about the quality of a ranking.

Usage: python benchmarks/gen_notes.py N FOLDER

Note number i is the same in a set of any size. Only note 500 has the words "zeppelin" and "quorum".
"""

import random
import sys
from pathlib import Path

AREAS = "billing auth search ingest gateway scheduler mailer reports mobile storage".split()
TECH = (
    "postgres redis nginx kafka docker systemd terraform celery sqlite pytest "
    "webpack grpc rabbitmq django flask kubernetes prometheus openssl ffmpeg git"
).split()
PARTS = (
    "connection pool,retry loop,migration,cache layer,health check,worker queue,rate limiter,"
    "backup job,token refresh,log rotation,build step,cron entry,lock file,feature flag,"
    "schema dump,webhook handler,session store,release script,index rebuild,config loader"
).split(",")
FAULTS = (
    "times out,leaks memory,drops messages,deadlocks,returns stale data,fills the disk,"
    "restarts in a loop,rejects valid input,runs twice,stalls"
).split(",")
WHENS = (
    "under heavy load,after a deploy,on the first run,when the clock changes,during failover,"
    "on a cold cache,behind the proxy,in CI only,with large payloads,after a reboot"
).split(",")
FIXES = (
    "raise the timeout,pin the version,add an index,lower the batch size,drain the queue,"
    "rotate the key,split the transaction,warm the cache,cap the retries,clear the lock"
).split(",")


def note(i: int) -> tuple[str, str, str]:
    """A note's project, file name and text."""
    r = random.Random(f"1:{i}")
    c = r.choice
    area, tech, part = c(AREAS), c(TECH), c(PARTS)
    title = f"{area} {tech} {part} {i:05d}"
    out = [
        "---",
        f"title: {title}",
        f"tags: [{area}, {tech}]",
        "---",
        "",
        f"# {title}",
        "",
        f"The {tech} {part} in {area} {c(FAULTS)} {c(WHENS)}. Seen on host-{r.randrange(400)} "
        f"with version {r.randrange(1, 9)}.{r.randrange(30)}, ticket OPS-{r.randrange(99999)}.",
        "",
        "## Traps",
        "",
        f"- TRAP: never {c(FIXES)} {c(WHENS)}; the {c(PARTS)} {c(FAULTS)}.",
    ]
    if i == 500:
        out.append("- TRAP: the zeppelin cluster loses quorum if two nodes restart together.")
    out += ["", "## Findings", ""]
    while sum(len(x) + 1 for x in out) < 920:
        out.append(
            c(
                [
                    f"- When the {c(TECH)} {c(PARTS)} {c(FAULTS)} {c(WHENS)}, {c(FIXES)} first.",
                    f"- We chose to {c(FIXES)} because the {c(PARTS)} {c(FAULTS)} {c(WHENS)}.",
                    f"- Check `src/{area}/{c(PARTS).replace(' ', '_')}.py` "
                    f"line {r.randrange(900)} before you {c(FIXES)}.",
                    f"- The {c(AREAS)} team measured {r.randrange(5, 5000)} ms "
                    f"for the {c(PARTS)} {c(WHENS)}.",
                ]
            )
        )
    out += ["", f"Run `make {area}-{tech} JOBS={r.randrange(1, 17)}` to reproduce.", ""]
    return area, title.replace(" ", "-") + ".md", "\n".join(out)


def write(count: int, root: Path) -> Path:
    """Write the first notes into a folder."""
    for area, name, text in map(note, range(count)):
        (root / area).mkdir(parents=True, exist_ok=True)
        (root / area / name).write_text(text)
    return root


if __name__ == "__main__":
    write(int(sys.argv[1]), Path(sys.argv[2]))
