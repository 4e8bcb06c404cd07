"""Identifies credential files by their paths."""

import re

KEY_FILE = re.compile(
    r"\.env(rc|[._~-].*)?|\.flaskenv|\.dev\.vars(\..*)?"
    r"|(.*\.(env|pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfvars(\.json)?|tfstate(\.\d+)?|kubeconfig)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|[._]netrc|kubeconfig"
    r"|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|dockerconfigjson|s3cfg|my\.cnf|vault[_-](token|pass))"
    r"|\.?credentials(\.(json|toml|tfrc\.json))?|secrets?\.(json|ya?ml|toml)"
    r"|(client_secret.*|application_default_credentials)\.json"
    r")(\.(backup|bak|old|orig)|~)?",
    re.IGNORECASE,
)
_CREDENTIAL_PATH = re.compile(r"(^|/)\.(docker/config\.json|kube/config|config/gh/hosts\.yml)$")
_SAMPLE_SUFFIXES = (".example", ".sample", ".template", ".dist")


def is_credential_file(path: str) -> bool:
    """Whether `path`, with forward slashes, names a file whose purpose is to hold credentials, such as `.env`."""
    directory, _, filename = path.rpartition("/")
    # A workflow named secrets.yml is code.
    if filename.endswith(_SAMPLE_SUFFIXES) or directory.endswith(".github/workflows"):
        return False
    return bool(KEY_FILE.fullmatch(filename) or _CREDENTIAL_PATH.search(path))
