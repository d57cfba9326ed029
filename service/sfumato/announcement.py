"""How programs on a server's own machine find it, on whatever port it listens."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

_FILE = "server-{}.json"


@dataclass(frozen=True)
class Announcement:
    url: str
    pid: int
    key_file: str | None
    """None when the admin key is set in the server's environment."""


@contextmanager
def announcing(data_dir: Path, url: str, key_file: Path | None) -> Iterator[None]:
    """The file stays open meanwhile, which tells this process from a later one with its pid."""
    announcement = Announcement(url, os.getpid(), str(key_file) if key_file else None)
    path = data_dir / _FILE.format(uuid.uuid4().hex[:8])
    with ExitStack() as stack:
        with suppress(OSError):  # a server on a full disk must still answer
            for other in _files(data_dir):
                if not _if_running(other):
                    other.unlink(missing_ok=True)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
            stack.callback(os.close, descriptor)
            stack.callback(path.unlink, missing_ok=True)
            os.write(descriptor, json.dumps(asdict(announcement)).encode())
        yield


def running_servers(data_dir: Path) -> list[Announcement]:
    """Each counts only while it holds its port, which any program may take afterwards."""
    return list(filter(None, map(_if_running, _files(data_dir))))


def _files(data_dir: Path) -> list[Path]:
    return sorted(data_dir.resolve().glob(_FILE.format("?" * 8)))


def _if_running(path: Path) -> Announcement | None:
    try:
        announcement = Announcement(**json.loads(path.read_bytes()))
        process = psutil.Process(announcement.pid)
        is_ours = any(file.path == str(path) for file in process.open_files())
        ports = {
            socket.laddr.port
            for socket in process.net_connections("tcp")
            if socket.status == psutil.CONN_LISTEN
        }
    except (OSError, ValueError, TypeError, psutil.Error):
        return None
    return announcement if is_ours and urlsplit(announcement.url).port in ports else None
