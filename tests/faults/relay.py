"""A network link that can fail."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Passes TCP on to a port on loopback. While cut, it passes nothing and closes nothing."""

    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._is_whole = threading.Event()
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_whole.clear()

    def mend(self):
        self._is_whole.set()

    def close(self):
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._connect, args=[near], daemon=True).start()

    def _connect(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            answers = threading.Thread(target=self._pass_on, args=[far, near], daemon=True)
            answers.start()
            self._pass_on(near, far)
            answers.join()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self._is_whole.wait()
                sink.sendall(data)
        self._is_whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
