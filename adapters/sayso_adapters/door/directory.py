"""Which hosts are sites or models, and what that means for a call to one."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from sayso_adapters.door import credentials
from sayso_adapters.door.calls import Call
from sayso_adapters.door.destination import Destination, decoded_path
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.messages import Head
from sayso_adapters.door.sites import Model, OpenSite, is_among


class Directory:
    def __init__(self, models: Sequence[Model], chatter: Sequence[str]) -> None:
        self._chatter = [each if "/" in each else f"{each}/*" for each in chatter]
        self._sites: dict[str, OpenSite] = {}
        self._models: dict[str, list[Model]] = {}
        for model in models:
            self._models.setdefault(model.host, []).append(model)

    def list_sites(self, sites: Sequence[OpenSite]) -> None:
        self._sites = {place: site for site in sites for place in site.hosts}

    def site(self, place: str) -> OpenSite | None:
        return self._sites.get(place)

    def is_listed(self, place: str) -> bool:
        return place in self._sites or place in self._models

    def call(self, head: Head, to: Destination, target: str) -> Call:
        path, _, query = target.partition("?")
        place, plain_path, headers = to.place, decoded_path(path), head.passed_on()
        site, models = self._sites.get(place), self._models.get(place, [])
        model = _called(models, head.method, to, plain_path) if models else None
        if not model and any(fnmatchcase(to.host + path, each) for each in self._chatter):
            words = "This call is telemetry or an update check, which is switched off here."
            raise TurnedAway(403, "chatter", words, is_audited=True)
        if site and site.problem and not model:
            raise TurnedAway(502, "bad_site", f"{place} is a site. {site.problem}")
        owner = model or site or next(iter(models), None)
        credential = owner.credential if owner else None
        if credential or (site and not model):
            headers = credentials.without_own(headers, credential)
        if credential and query:
            query = credentials.query_without_own(query, also="key" if models else None)
        return Call(
            to=to,
            method=head.method,
            path=path,
            plain_path=plain_path,
            query=query,
            headers=headers,
            head=head,
            site=site,
            model=model,
            is_at_model=bool(models),
            credential=credential,
        )


def _called(models: Sequence[Model], method: str, to: Destination, path: str) -> Model | None:
    for model in models:
        calls = (*model.inference, *model.reads)
        if model.is_plain_http != to.is_tls and is_among(calls, method, path):
            return model
    return None
