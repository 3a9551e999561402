"""The faults. Each runs a scene, and returns the run, whether the fault really struck, and what it was."""

import os
import signal
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path

from faults_runs import run


def _moment(usual, dice):
    by_step, by_clock = {"step": dice.randrange(usual.steps)}, {"seconds": round(dice.uniform(0, usual.seconds), 3)}
    return dice.choice([by_step, by_step, by_clock])


def _signalled(scene, usual, dice, number, send):
    done = run(scene, lambda process: send(process.pid, number), **(moment := _moment(usual, dice)))
    return done, done.was_reached, str(moment)


def kill(scene, usual, dice):
    return _signalled(scene, usual, dice, signal.SIGKILL, dice.choice([os.kill, os.killpg]))


def terminate(scene, usual, dice):
    return _signalled(scene, usual, dice, signal.SIGTERM, dice.choice([os.kill, os.killpg]))


def ctrl_c(scene, usual, dice):
    return _signalled(scene, usual, dice, signal.SIGINT, os.killpg)


def _refusing(scene, usual, dice, disks, options):
    """It has struck if the run failed, or wrote fewer files than usual."""
    world, disk = scene.world, dice.choice([disk for disk in disks if usual.written[disk] or disk == "tmp"] or disks)

    def strike(_):
        # A disk cannot become read-only while a file is open for writing, nor smaller than what it has just taken.
        any(world.remount(disk, options(disk)) for _ in range(3))

    done = run(scene, strike, step=(step := dice.choice([0, dice.randrange(usual.steps)])))
    has_struck = done.code != usual.code or world.written(disk) < usual.written[disk]
    assert world.remount(disk, "rw,size=256m")
    return done, has_struck, f"{disk} from step {step}"


def full_disk(scene, usual, dice):
    spare = dice.choice([0, 0, 1, 2])
    disks = ["repo", "cache", "state", "tmp", "out"]
    return _refusing(scene, usual, dice, disks, lambda disk: f"nr_blocks={max(1, scene.world.pages(disk) + spare)}")


def read_only(scene, usual, dice):
    return _refusing(scene, usual, dice, ["cache", "state"], lambda _: "ro")


def lost_stdout(scene, usual, dice):
    with Path("/dev/full").open("wb") as full:
        return run(scene, stdout=full), True, "/dev/full"


def _flipped(data, dice):
    data = bytearray(data or b" ")
    for _ in range(dice.choice([1, 1, 8])):
        data[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
    return data


def corrupt_cache(scene, usual, dice):
    files = sorted(path for path in (scene.world.root / "cache").rglob("*") if path.is_file())
    chosen = dice.choice([files, dice.sample(files, (len(files) + 2) // 3)])
    how = dice.choice(["truncated", "flipped", "flipped", "empty", "a folder"])
    for file in chosen:
        data = file.read_bytes()
        file.unlink()
        if how == "a folder":
            (file / "inner").mkdir(parents=True)
        else:
            file.write_bytes(
                _flipped(data, dice)
                if how == "flipped"
                else data[: int(len(data) * dice.random()) * (how == "truncated")]
            )
    return run(scene), bool(chosen), f"{len(chosen)} of {len(files)} files: {how}"


class _Cut:
    """A handler's `wfile`, which gets the headers in one write and the body in the next."""

    def __init__(self, file, whole_writes, share):
        self._file, self._left, self._share = file, whole_writes, share

    def write(self, data):
        self._file.write(data if self._left > 0 else data[: int(len(data) * self._share) * (self._left == 0)])
        self._left -= 1

    def __getattr__(self, name):
        return getattr(self._file, name)


def with_connections(scene, dropped=range(0), where="before", share=0.5):
    """The run, and how many connections it made."""
    server, usual, made, lock = scene.server, scene.server.RequestHandlerClass, [], threading.Lock()

    class Dropping(usual):
        def handle(self):
            with lock:
                is_dropped = len(made) in dropped
                made.append(self)
            if is_dropped and where == "before":
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return
            if is_dropped:
                self.wfile = _Cut(self.wfile, int(where == "in the body"), share)
            with suppress(ConnectionError):
                super().handle()

    server.RequestHandlerClass = Dropping
    try:
        return run(scene, step=None if dropped else -1), len(made)
    finally:
        server.RequestHandlerClass = usual


def dropped_connection(scene, usual, dice):
    first, times = dice.randrange(usual.connections), dice.choice([1, 3, 1000])
    where, share = dice.choice(["before", "in the headers", "in the body"]), round(dice.uniform(0, 0.99), 2)
    done, made = with_connections(scene, range(first, first + times), where, share)
    return done, made > first, f"{times} from number {first}, {where}, at {share}"


FAULTS = (
    kill,
    terminate,
    ctrl_c,
    full_disk,
    kill,
    read_only,
    corrupt_cache,
    dropped_connection,
    full_disk,
    lost_stdout,
)
