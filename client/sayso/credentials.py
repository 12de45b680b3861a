"""The names of files and folders that usually hold a credential."""

import re

NAMES = (
    *(".env*", "*.env", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"),
    *(".git/config", ".mcp.json", ".ssh", ".aws", ".gnupg", ".kube", ".docker"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.tfstate", "*.tfvars", "id_rsa*", "id_e*"),
    *("credentials", "credentials.json", "secrets", "secrets.json", "secrets.y*ml", "secrets.toml"),
)


def is_credential(path: str) -> bool:
    """Whether the file, or a folder above it, has one of those names."""
    names = "|".join(NAMES).replace(".", r"\.").replace("*", "[^/]*")
    return bool(re.search(f"/(?:{names})/", f"/{path.lower()}/"))
