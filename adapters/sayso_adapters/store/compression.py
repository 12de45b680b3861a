"""Compresses the body of a request in SQLite, where it is then a BLOB and not text."""

import zlib

# Text that such bodies tend to hold, so that even a short one compresses well.
# Stored rows cannot be read without these very bytes, so they must never change.
_COMMON_TEXT = (
    b'"granted_by":"","offer_keys":[""],"cause":"grant","note":"A standing grant covers this."},'
    b'"report":{"succeeded":true,"note":null,"exit_status":0},"erased":true,"secrets_erased":true,'
    b'"name":"net.read","params":{"host":"","port":443},"from_door":true,"subagent":"",'
    b'"by":"(sandbox)","note":"The sandbox needs no card for this."},"origin_proven":true,'
    b'"session":"sandbox-","name":"tool.Bash","params":{"input":{"command":"","description":"",'
    b'"pattern":"","content":"","old_string":"","new_string":"","replace_all":false},'
    b'{"id":"","requester":"","action":{"name":"tool.Read","params":{"input":{"file_path":"/home/'
    b'"},"cwd":"","paths":[""],"facts":{"home":"","answers":{"":[{"path":"","is_folder":true,'
    b'"project":""}]},"has_cdpath":false}},"digest":"","wall_key":""},'
    b'"reason":"A tool call from claude-code.","risk":"high","created_at":"20Z","expires_at":"20Z",'
    b'"status":"approved","version":2,"decision":{"by":"(starter)","via":"sayso","cause":"policy",'
    b'"at":"20Z","note":"A policy allows this."},"ended_at":"20Z","token_expires_at":"20Z",'
    b'"redeemed_at":"20Z","redeemed_by":"","checked_version":0,"session":"","project":"/home/'
)


class Compressible(str):
    """SQLite stores it compressed. To PostgreSQL it is text like any other."""

    __slots__ = ()

    def __conform__(self, protocol: object) -> bytes:
        compressor = zlib.compressobj(memLevel=5, zdict=_COMMON_TEXT)
        return compressor.compress(self.encode()) + compressor.flush()


def as_text(body: str | bytes) -> str:
    """What is damaged gives an empty text, which is no valid body either."""
    if isinstance(body, str):
        return body
    try:
        return zlib.decompressobj(zdict=_COMMON_TEXT).decompress(body).decode()
    except (zlib.error, UnicodeError):
        return ""
