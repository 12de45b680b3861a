"""Recognises a credential file by its name."""

import re

LONGEST_PATH = 4096
CREDENTIAL_NAME = re.compile(
    r"(?:^|/)(?:\.env(?:rc|[._-][^/]*)?|[._]netrc|\.(?:npmrc|pypirc|pgpass|git-credentials|htpasswd"
    r"|my\.cnf|s3cfg|vault-token|dockercfg|mcp\.json|git/config|dev\.vars)|kubeconfig"
    r"|gh/hosts\.yml|rclone\.conf"
    r"|etc/g?shadow|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|(?:service[_-]account|client_secret)[^/]*\.json"
    r"|\.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|xml|properties))?)$"
    r"|\.(?:env|pem|key|p12|pfx|p8|ppk|jks|keystore|tfstate|tfvars|tfvars\.json)$"
    r"|(?:^|/)(?:\.(?:ssh|aws|gnupg|kube|docker)|\.?secrets|credentials)/"
)
HARMLESS_ENDINGS = (
    *(".example", ".sample", ".template", ".dist", ".pub", ".md", "/dockerfile"),
    *(".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".rb", ".java", ".sh"),
)


def is_credential(path: str) -> bool:
    path = path[-LONGEST_PATH:].strip().lower().replace("\\", "/")
    return not path.endswith(HARMLESS_ENDINGS) and bool(CREDENTIAL_NAME.search(path))
