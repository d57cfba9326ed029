"""The server of this machine's installation: the only one that its admin key is ever sent to."""

from pathlib import Path

from sfumato.announcement import Announcement, running_servers
from sfumato.client.errors import NoKeyError, UnreachableError
from sfumato.settings import read_settings


class LocalServer:
    def __init__(self) -> None:
        self._settings = read_settings()

    def find(self) -> Announcement:
        for announcement in running_servers(self._settings.data_dir):
            return announcement
        raise UnreachableError(
            f"No server is running on the data folder {self._settings.data_dir}. Start one with "
            "`sfumato serve`, or name another with SFUMATO_URL and SFUMATO_KEY."
        )

    def is_at(self, url: str) -> bool:
        return any(server.url == url for server in running_servers(self._settings.data_dir))

    def admin_key(self) -> str:
        if key_file := self.find().key_file:
            return Path(key_file).read_text().strip()
        if self._settings.api_key:
            return self._settings.api_key.get_secret_value()
        raise NoKeyError("The server was started with SFUMATO_API_KEY. Set it here too.")
