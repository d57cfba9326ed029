"""Runs the application as a process: logging, the socket, the greeting, a clean stop."""

import logging
import os
import shlex
import signal
import socket
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from sfumato.api.middleware import request_id
from sfumato.app import create_app
from sfumato.auth import ADMIN_KEY_FILE
from sfumato.errors import StartupError
from sfumato.services import open_services
from sfumato.serving.images import DEFAULT_IMAGE_MODEL
from sfumato.settings import Settings

# Longer than the idle time of the usual load balancers, so that they never reuse a closed socket.
_KEEP_ALIVE_S = 75


def serve(settings: Settings, host: str, port: int) -> None:
    _configure_logging(settings)
    # Uvicorn raises the signal again once its calls are done; exiting lets the services close.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    tempfile.tempdir = str(settings.scratch_dir)
    with _listen(host, port) as listener, open_services(settings) as services:
        _keep_blas_to_one_thread()
        loading = services.pool.load(services.pool.resolve(DEFAULT_IMAGE_MODEL))
        if settings.device == "cuda":
            loading.result()
        app = create_app(settings)
        app.state.services = services
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=settings.shutdown_timeout_s,
        )
        print(_greeting(settings, host, listener.getsockname()[1]), flush=True)
        uvicorn.Server(config).run([listener])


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


def _greeting(settings: Settings, host: str, port: int) -> str:
    """Says where the key is rather than what it is, since this output often ends up in a log."""
    reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
        host, f"[{host}]" if ":" in host else host
    )
    url = (settings.public_url or f"http://{reachable}:{port}").rstrip("/")
    key_file = shlex.quote(str(settings.data_dir.absolute() / ADMIN_KEY_FILE))
    key = "$SFUMATO_API_KEY" if settings.api_key else f"$(cat {key_file})"
    photo = shlex.quote(f"files=@{_sample_photo()}")
    return (
        f"\nSfumato is listening on {url}, with its API documentation at {url}/docs\n"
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
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("sfumato").setLevel(settings.log_level.upper())


def _add_request_id(record: logging.LogRecord) -> bool:
    record.request_id = request_id.get()
    return True
