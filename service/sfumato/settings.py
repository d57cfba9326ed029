"""Every setting, read from `SFUMATO_*` variables. docs/settings.md is generated from here."""

from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from sfumato_models.errors import InputError
from sfumato_models.inputs.file import ReadingRules
from sfumato_models.inputs.text import DEFAULT_ENCODINGS

MB = 1 << 20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SFUMATO_", env_ignore_empty=True, use_attribute_docstrings=True, frozen=True
    )

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("sfumato"))
    """The embedded database, the blobs and the first key. By default, the user's data folder."""
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("sfumato"))
    """Built graphs and cached vectors; safe to delete. By default, the user's cache folder."""
    api_key: SecretStr | None = None
    """The secret of the key named `admin`. By default it is made at the first start."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`cpu`, `cuda`, or `auto` for CUDA where it works."""
    database_url: SecretStr | None = None
    """A PostgreSQL URL, in place of SQLite."""
    blob_url: str | None = None
    """`s3://bucket/prefix`, in place of a folder. The usual `AWS_*` variables give access."""
    public_url: str | None = None
    """The address behind a reverse proxy, with any path prefix."""
    cors_origins: list[str] = ["*"]
    """The origins whose pages may call the API, as a JSON list."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`info` logs one line a call."""
    encodings: tuple[str, ...] = DEFAULT_ENCODINGS
    """The encodings that text files may have, as a JSON list."""
    windows_zip_encoding: str = ReadingRules().windows_zip_encoding
    """The code page of file names in zips that Windows makes, such as `cp866` or `cp932`."""

    max_request_mb: PositiveInt = 256
    """The body of one call, unless it has a limit of its own."""
    max_vectors_mb: PositiveInt = 512
    """The body of one similarity call."""
    max_files: PositiveInt = 10_000
    """Images in one call, inside archives too."""
    max_documents: PositiveInt = 100_000
    """Documents or vector files in one call, inside archives too."""
    max_unpacked_mb: PositiveInt = 1024
    """What the archives of one call unpack to."""
    max_megapixels: PositiveInt = 128
    """One image."""
    max_dataset_mb: PositiveInt = 12_288
    """One dataset, appends included. It may unpack to twice that."""
    max_dataset_files: PositiveInt = 1_000_000
    """Files in one dataset, inside archives too."""
    max_table_mb: int = Field(1024, gt=0, lt=2048)
    """All tables of one dataset, unpacked, with at least 8 bytes for each cell. Up to 2047."""
    max_table_columns: PositiveInt = 2_000
    """Columns in one table."""
    max_table_lines: PositiveInt = 20_000_000
    """Lines in one table's file."""
    max_model_mb: PositiveInt = 2048
    """One uploaded model, packed or unpacked."""
    model_check_time_s: PositiveFloat = 120
    """How long the check of an uploaded model may take."""
    model_check_memory_mb: PositiveInt = 4096
    """The memory that this check may use."""
    max_feedback_examples: PositiveInt = 10_000
    """The feedback that one `infer` key may store for one model."""
    max_feedback_mb: PositiveInt = 256
    """The size of that feedback."""
    max_pending_calls: PositiveInt = 128
    """Inference calls running or waiting. One more gets a 503."""
    client_timeout_s: PositiveFloat = 30
    """How long a client may fall silent in the middle of a request."""
    shutdown_timeout_s: PositiveInt = 300
    """How long running calls get to finish after SIGTERM."""
    drain_s: NonNegativeInt = 0
    """How long new calls are still served after SIGTERM, while `/readyz` turns traffic away."""
    model_memory_mb: PositiveInt = 4096
    """Loaded models, by estimate. Past it, those unused for longest are unloaded."""
    memory_arena: bool = False
    """Lets ONNX Runtime keep its peak memory for reuse."""

    concurrent_jobs: PositiveInt = 1
    """Jobs that each worker trains at the same time. Give all workers the same."""
    worker_timeout_s: PositiveFloat = 30
    """How long a worker may be silent before another takes over its jobs. Give all the same."""
    job_time_limit_s: PositiveFloat = 24 * 3600
    """The time limit of a job that sets none."""
    job_memory_mb: PositiveInt = 8192
    """A job that needs more fails with that reason."""
    job_niceness: int = Field(15, ge=0, le=19)
    """How far training yields to inference, from 0 to 19."""
    blob_grace_s: PositiveFloat = 3600
    """How long a file that nothing uses is kept, so that a delete cannot race a backup."""

    inbox_url: str | None = None
    """Where SAP's retraining clients put data: a folder, or `s3://data`. By default, `inbox` in
    the data folder."""
    inbox_endpoint: str | None = None
    """The URL of the inbox bucket's S3 server."""
    inbox_region: str = "eu-central-1"
    """The inbox bucket's region."""
    inbox_access_key: str | None = None
    """Credentials for the inbox bucket alone: `/storage` gives them to admin keys."""
    inbox_secret_key: SecretStr | None = None
    """The secret of those credentials."""

    @property
    def public_prefix(self) -> str:
        return urlsplit(self.public_url or "").path.rstrip("/")

    @property
    def scratch_dir(self) -> Path:
        """Uploads and jobs in progress. The system's temporary folder may be small, or memory."""
        return self.data_dir.absolute() / "sfumato-scratch"

    @property
    def inbox_dir(self) -> Path:
        """The inbox, unless `inbox_url` names another."""
        return self.data_dir / "inbox"

    @property
    def image_rules(self) -> ReadingRules:
        return self._rules(self.max_files, self.max_unpacked_mb)

    @property
    def document_rules(self) -> ReadingRules:
        return self._rules(self.max_documents, self.max_unpacked_mb)

    @property
    def dataset_rules(self) -> ReadingRules:
        return self._rules(self.max_dataset_files, 2 * self.max_dataset_mb)

    @property
    def package_rules(self) -> ReadingRules:
        return self._rules(self.max_files, self.max_model_mb)

    def _rules(self, max_files: int, max_unpacked_mb: int) -> ReadingRules:
        return ReadingRules(
            max_files=max_files,
            max_unpacked_bytes=max_unpacked_mb * MB,
            max_pixels=self.max_megapixels * 1_000_000,
            max_table_bytes=self.max_table_mb * MB,
            max_table_columns=self.max_table_columns,
            max_table_lines=self.max_table_lines,
            encodings=self.encodings,
            windows_zip_encoding=self.windows_zip_encoding,
        )


def read_settings() -> Settings:
    """The settings, or an error that names the variable to put right."""
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"SFUMATO_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from error
    except SettingsError as error:
        raise InputError(str(error)) from error
