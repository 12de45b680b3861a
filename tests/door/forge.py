"""What real programs talk to: git's own HTTP backend, package indexes, and a little of GitHub."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile

from tests.door.pushing import GIT_ENVIRONMENT


def git_backend(root, token):
    """A route that runs `git http-backend` for whoever has the token."""
    login = "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()

    def route(call):
        if call.headers["Authorization"] != login:
            return call.answer(b"", 401, www_authenticate="Basic")
        path, _, query = call.path.partition("?")
        cgi = {
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "kim",
            "REQUEST_METHOD": call.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": call.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": call.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": call.headers.get("Git-Protocol", ""),
        }
        said = subprocess.check_output(
            ["git", "http-backend"], input=call.body, env=GIT_ENVIRONMENT | cgi
        )
        head, _, content = said.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return call.answer(content, int(headers.pop("Status", "200")[:3]), **headers)

    return route


def serving(content, media_type="application/json"):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return lambda call: call.answer(content, content_type=media_type)


def package_routes(url):
    """The package `greet`, for pip under /simple and for npm under /npm."""
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greet.py", "print('hello from a wheel')")
        archive.writestr(
            "greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n"
        )
        archive.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("greet-1.0.dist-info/RECORD", "")
    link = "/files/greet-1.0-py3-none-any.whl"

    tarball, manifest = io.BytesIO(), {"name": "greet", "version": "1.0.0"}
    sources = {"package.json": json.dumps(manifest), "index.js": "console.log('hello from npm')"}
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in sources.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    dist = {
        "tarball": f"{url}/files/greet-1.0.0.tgz",
        "shasum": hashlib.sha1(tarball.getvalue()).hexdigest(),
    }
    versions = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest | {"dist": dist}}}
    return {
        "/simple/greet/": serving(f'<a href="{link}">greet</a>'.encode(), "text/html"),
        link: serving(wheel.getvalue(), "application/zip"),
        "/npm/greet": serving({"name": "greet", **versions}),
        "/files/greet-1.0.0.tgz": serving(tarball.getvalue(), "application/gzip"),
    }


def github_graphql(call):
    """A simulation, with just enough for `gh pr list` and `gh pr create`."""
    query = json.loads(call.body)["query"]
    if "createPullRequest" in query:
        created = {"id": "PR_2", "url": "https://git.test/acme/shop/pull/2"}
        data = {"createPullRequest": {"pullRequest": created}}
    elif "PullRequestList" in query:
        listed = {"number": 1, "title": "An open one", "state": "OPEN", "headRefName": "old"}
        data = {"repository": {"pullRequests": {"totalCount": 1, "nodes": [listed]}}}
    elif "pullRequests" in query:
        data = {"repository": {"pullRequests": {"nodes": []}}}
    else:
        about = {"id": "R_1", "name": "shop", "owner": {"login": "acme"}}
        rights = {"viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}
        data = {"repository": about | rights}
    serving({"data": data})(call)
