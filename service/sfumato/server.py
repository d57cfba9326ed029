"""Runs a server or a worker as a process: logging, the socket, the greeting, a clean stop."""

import ctypes
import gc
import logging
import os
import platform
import shlex
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from sfumato.announcement import announcing
from sfumato.api.middleware import request_id
from sfumato.app import create_app
from sfumato.auth import ADMIN_KEY_FILE
from sfumato.errors import StartupError
from sfumato.services import open_lifecycle, open_services, running_jobs
from sfumato.serving.images import DEFAULT_IMAGE_MODEL
from sfumato.settings import Settings
from sfumato_models.runtime.cores import available_cores

# Longer than the idle time of the usual load balancers, so that they never reuse a closed socket.
_KEEP_ALIVE_S = 75
_M_ARENA_MAX = -8  # from malloc.h


def serve(settings: Settings, host: str, port: int, *, with_worker: bool = True) -> None:
    if not with_worker:
        _require(settings, "A replica", "database_url", "blob_url", "api_key")
    _prepare_process(settings)
    with (
        _listen(host, port) as listener,
        open_lifecycle(settings) as lifecycle,
        open_services(lifecycle) as services,
        running_jobs(lifecycle) if with_worker else nullcontext(),
    ):
        _keep_blas_to_one_thread()
        loading = services.pool.load(services.pool.resolve(DEFAULT_IMAGE_MODEL))
        if settings.device == "cuda":
            loading.result()
        app = create_app(settings)
        app.services = services
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=settings.shutdown_timeout_s,
            timeout_lame_duck=settings.drain_s,
        )
        server = uvicorn.Server(config)
        app.state.is_stopping = lambda: server.should_exit
        url = _local_url(host, listener.getsockname()[1])
        key_file = None if settings.api_key else settings.data_dir.absolute() / ADMIN_KEY_FILE
        with announcing(settings.data_dir, url, key_file):
            print(_greeting(settings.public_url or url, key_file), flush=True)
            gc.freeze()  # what has been imported stays, so collections need not walk it
            server.run([listener])


def work(settings: Settings) -> None:
    _require(settings, "A worker", "database_url", "blob_url")
    _prepare_process(settings)
    # A worker loads a version only to prove that it can be deployed.
    settings = settings.model_copy(update={"model_memory_mb": 1})
    with open_lifecycle(settings) as lifecycle, running_jobs(lifecycle):
        _keep_blas_to_one_thread()
        print("Sfumato's worker is waiting for jobs.", flush=True)
        threading.Event().wait()


def _require(settings: Settings, what: str, *names: str) -> None:
    if missing := [f"SFUMATO_{name.upper()}" for name in names if not getattr(settings, name)]:
        raise StartupError(f"{what} shares its state with others. Set {' and '.join(missing)}.")


def _prepare_process(settings: Settings) -> None:
    _configure_logging(settings)
    # Uvicorn raises the signal again once its calls are done; exiting lets the services close.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    tempfile.tempdir = str(settings.scratch_dir)
    _keep_to_one_heap_a_core()


def _keep_to_one_heap_a_core() -> None:
    """glibc would give each thread a heap, and each keeps its peak, so memory would creep up."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max(2, available_cores()))


def _keep_blas_to_one_thread() -> None:
    """Calls already run one a core. The variables reach libraries that load later."""
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise StartupError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from error


def _local_url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "localhost": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


def _greeting(url: str, key_file: Path | None) -> str:
    """Says where the key is rather than what it is, since this output often ends up in a log."""
    url = url.rstrip("/")
    key = f"$(cat {shlex.quote(str(key_file))})" if key_file else "$SFUMATO_API_KEY"
    photo = shlex.quote(f"files=@{_sample_photo()}")
    return (
        f"\nSfumato is listening on {url}, with its console there and its API at {url}/docs\n"
        f'Try it:\n\n  curl -H "APIKey: {key}" -F {photo} {url}/v1/images/classify\n'
    )


def _sample_photo() -> Path:
    """A freely licensed photo that comes with scikit-learn."""
    spec = find_spec("sklearn")
    return Path((spec and spec.origin) or "").with_name("datasets") / "images" / "china.jpg"


def _configure_logging(settings: Settings) -> None:
    formatter = logging.Formatter("%(asctime)sZ %(levelname)s [%(request_id)s] %(message)s")
    formatter.converter, formatter.default_time_format = time.gmtime, "%Y-%m-%dT%H:%M:%S"
    formatter.default_msec_format = "%s.%03d"
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    handler.addFilter(_add_request_id)
    # Each call logs a line, and looking these up is a third of its cost.
    logging._srcfile, logging.logThreads, logging.logMultiprocessing = None, False, False
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("sfumato").setLevel(settings.log_level.upper())


def _add_request_id(record: logging.LogRecord) -> bool:
    record.request_id = request_id.get()
    return True
