"""Finds the GGUF file that a `local` name stands for, and fetches it the first time."""

import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from moothall.core.errors import BadInput, MoothallError

DEFAULT_REPO = "ibm-granite/granite-3.3-2b-instruct"
_DEFAULT_REVISION = "707f574c62054322f6b5b04b6d075f0a8f05e0f0"
# From the best balance of size and quality down.
_QUANTISATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")


@dataclass(frozen=True)
class Weights:
    path: Path
    repo: str | None = None
    revision: str | None = None

    @classmethod
    def named(cls, name: str) -> Weights:
        """Checks the name without loading or fetching anything."""
        source = name.partition(":")[2] or DEFAULT_REPO
        if source.lower().endswith(".gguf"):
            path = Path(source).expanduser().resolve()
            if not path.is_file():
                raise BadInput(f"There is no model file at {source}. Check the path.")
            return cls(path)
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
            raise BadInput(f"{name!r} names no model. Use local, local:PATH.gguf or local:OWNER/REPOSITORY.")
        revision = _DEFAULT_REVISION if source == DEFAULT_REPO else None
        file = f"{source.replace('/', '--')}--{(revision or 'main')[:12]}.gguf"
        return cls(platformdirs.user_cache_path("moothall") / "models" / file, source, revision)

    def fetch(self, *, progress: bool) -> None:
        """Make `path` exist. A download that is stopped goes on from there, and leaves no half-written model."""
        if self.repo is None or self.path.exists():
            return
        import httpx2
        from filelock import FileLock
        from huggingface_hub.errors import HfHubHTTPError

        work = self.path.with_suffix(".download")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock")):
                if not self.path.exists():
                    self._download(self.repo, work, progress=progress).replace(self.path)
                    shutil.rmtree(work)
        except (OSError, httpx2.HTTPError, HfHubHTTPError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise MoothallError(
                f"Could not fetch {self.repo}: {reason}\nCheck the name, the network and the free space in "
                f"{self.path.parent}, or seat another model with --model."
            ) from error

    def _download(self, repo: str, work: Path, *, progress: bool) -> Path:
        from huggingface_hub import hf_hub_download, list_repo_files
        from huggingface_hub.utils.tqdm import disable_progress_bars

        from moothall.models.embedded import convert

        # The default model is public, so a token that happens to be on the machine is not sent for it.
        token = False if repo == DEFAULT_REPO else None

        def get(file: str) -> Path:
            return Path(hf_hub_download(repo, file, revision=self.revision, local_dir=work, token=token))

        if progress:
            size = " (a 5 GB download, kept as 1.5 GB)" if repo == DEFAULT_REPO else ""
            print(f"Fetching {repo}{size} into {self.path.parent}. This happens once.", file=sys.stderr)
        else:
            disable_progress_bars()
        files = list_repo_files(repo, revision=self.revision, token=token)
        if ready := [file for file in files if re.search(r"(?<!-of-\d{5})\.gguf$", file) and "mmproj" not in file]:
            return get(next((file for kind in _QUANTISATIONS for file in ready if kind in file.lower()), ready[0]))
        for file in files:
            if re.fullmatch(r"(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja", file):
                get(file)
        convert.check(work)
        for file in files:
            if re.fullmatch(r"model[\w-]*\.safetensors", file):
                get(file)
        convert.convert(work, work / "converted.gguf", progress=progress and sys.stderr.isatty())
        return work / "converted.gguf"
