"""Everything that the operator has configured, in the gate's own terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, lru_cache

from sayso_gate.action import Action, Purpose
from sayso_gate.kinds import kind_of
from sayso_gate.kinds.plain import Demands
from sayso_gate.matching import matches_by_command
from sayso_gate.pattern import Selector, matches
from sayso_gate.permission import Permissions
from sayso_gate.policy import Disposition, Policy
from sayso_gate.precedence import Starter
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import Request
from sayso_gate.risk import Risk, Tier, highest
from sayso_gate.ruling import Ruling, rule_on, strictest
from sayso_gate.shell import Splitter
from sayso_gate.site import Site
from sayso_gate.starter.verdict import Project, Verdict
from sayso_gate.target import Target
from sayso_gate.webhook import Webhook

UNLISTED_RISK = Risk.HIGH
_REMEMBERED = 1024


@dataclass(frozen=True, slots=True)
class ActionEntry:
    pattern: str
    risk: Risk | None = None
    ttl: timedelta | None = None
    token_ttl: timedelta | None = None
    requires: str | None = None
    approvers: str | None = None
    quorum: int = 1
    humans_only: bool = False
    proposes_recipients: bool = False  # it is a send whose agent chooses where it goes


@dataclass(frozen=True, slots=True)
class Terms:
    """What one ask is held to, once every entry that matches it is combined to the strictest."""

    listed_risk: Risk
    risk: Risk
    ttl: timedelta
    token_ttl: timedelta
    requires: frozenset[str]
    approvers: frozenset[str]
    quorum: int
    humans_only: bool
    human_decides: bool
    proposes_recipients: bool

    @property
    def needs_confirmation(self) -> bool:
        """Whether a yes takes a second, deliberate step."""
        return self.risk is Risk.CRITICAL

    @property
    def grantable(self) -> bool:
        return self.risk is not Risk.CRITICAL and self.quorum == 1 and not self.proposes_recipients

    def why_no_rule_allows(self, requester: Principal) -> str | None:
        if requester.kind is Kind.EPHEMERAL:
            return "an ephemeral principal"
        if self.proposes_recipients:
            return "a target that takes proposed recipients"
        if not self.grantable or self.approvers or self.humans_only:
            return "critical risk, `quorum`, `approvers` or `humans_only`"
        return None


@dataclass(frozen=True, slots=True)
class Route:
    selector: Selector
    destinations: tuple[str, ...]
    after: timedelta = timedelta()


@dataclass(frozen=True, eq=False)
class Rulebook:
    principals: Mapping[str, Principal]
    # (provider, the id that it vouches for) → the principal's name
    external_ids: Mapping[tuple[str, str], str]
    permissions: Permissions
    tiers: Mapping[Risk, Tier]
    actions: tuple[ActionEntry, ...]
    policies: tuple[Policy, ...]
    split_shell: Splitter
    routes: tuple[Route, ...]
    # Where a card goes when no route selects it. Only a channel reads a destination.
    default_destinations: tuple[str, ...]
    targets: Mapping[str, Target]
    token_ttl: timedelta
    wall_after_denial: timedelta
    wall_after_expiry: timedelta
    pending_per_agent: int
    cards_per_hour: int
    starter: Starter
    notices_per_hour: int = 0
    sites: tuple[Site, ...] = ()
    webhooks: Mapping[str, Webhook] = field(default_factory=dict)

    def terms(self, action: Action, claimed_risk: Risk | None = None) -> Terms:
        return self._terms(action.name, kind_of(action).demands(action), claimed_risk)

    @cached_property
    def budgeted(self) -> list[Policy]:
        return [policy for policy in self.policies if policy.budget]

    # Each ask needs these several times, and they follow from its names alone.
    @cached_property
    def _terms(self) -> Callable[[str, Demands, Risk | None], Terms]:
        return lru_cache(_REMEMBERED)(self._combine)

    @cached_property
    def _selected(self) -> Callable[[str, Risk, str], list[Policy]]:
        return lru_cache(_REMEMBERED)(
            lambda *ask: [policy for policy in self.policies if policy.selector.selects(*ask)]
        )

    def _combine(self, name: str, demands: Demands, claimed_risk: Risk | None) -> Terms:
        entries = [entry for entry in self.actions if matches(entry.pattern, name)]
        listed = highest(*[entry.risk for entry in entries if entry.risk] or [UNLISTED_RISK])
        risk = highest(listed, claimed_risk or listed)
        ttls = [e.ttl or (self.tiers[e.risk].ttl if e.risk else None) for e in entries]
        ttl = min(filter(None, ttls), default=self.tiers[listed].ttl)
        usual = demands.usual_token_ttl or self.token_ttl
        token_ttl = min((entry.token_ttl for entry in entries if entry.token_ttl), default=usual)
        requires = {entry.requires for entry in entries if entry.requires}
        humans_only = any(entry.humans_only for entry in entries)
        return Terms(
            listed_risk=listed,
            risk=risk,
            ttl=ttl if risk is listed else min(ttl, self.tiers[risk].ttl),
            token_ttl=min(token_ttl, demands.longest_token_ttl),
            requires=demands.capabilities | requires,
            approvers=frozenset(entry.approvers for entry in entries if entry.approvers),
            quorum=max((entry.quorum for entry in entries), default=1),
            humans_only=humans_only,
            human_decides=humans_only or risk is Risk.CRITICAL or demands.human_decides,
            proposes_recipients=any(entry.proposes_recipients for entry in entries),
        )

    def ruling(self, action: Action, terms: Terms, agent: str) -> Ruling:
        if self.starter.bears_on(action, agent):
            risks = dict.fromkeys((terms.risk, terms.listed_risk))
            selections = [self._selected(action.name, risk, agent) for risk in risks]
            return self.starter.ruling(action, agent, selections, self.split_shell, self.targets)
        ruling = self._ruling_at(terms.risk, action, agent)
        if terms.risk is terms.listed_risk:
            return ruling
        # Raising the risk must not carry an ask out from under a stricter rule.
        return strictest((ruling, self._ruling_at(terms.listed_risk, action, agent)))

    def _ruling_at(self, risk: Risk, action: Action, agent: str) -> Ruling:
        selected = self._selected(action.name, risk, agent)
        if action.purpose is not Purpose.APPROVAL:  # a broad deny must not silence the agent
            selected = [policy for policy in selected if policy.names_exactly(action)]
        return rule_on(selected, action, self.split_shell, self.targets)

    def starters_verdict(self, request: Request) -> Verdict | None:
        """None unless it is the starter policy that decides, and no rule of the operator's."""
        action, agent = request.asked, request.requester
        if not self.starter.bears_on(action, agent):
            return None
        return self.ruling(action, self.terms(action, request.risk), agent).verdict

    def projects_of(self, agent: str) -> tuple[Project, ...]:
        return self.starter.projects.get(agent, ())

    def allowing_rule(self, action: Action, terms: Terms, requester: Principal) -> str | None:
        """The name of the rule that spares a person this question, if there is one."""
        if terms.why_no_rule_allows(requester):
            return None
        ruling = self.ruling(action, terms, requester.name)
        return ruling.by if ruling.then is Disposition.ALLOW else None

    def is_unopposed(self, action: Action, terms: Terms, requester: Principal) -> bool:
        """Whether nothing that the operator wrote asks about this or denies it, or even might."""
        against = [
            policy
            for risk in {terms.risk, terms.listed_risk}
            for policy in self._selected(action.name, risk, requester.name)
            if policy.then is not Disposition.ALLOW
        ]
        found = matches_by_command(against, action, self.split_shell)
        return not terms.why_no_rule_allows(requester) and not any(map(any, found))

    def destinations(self, action: Action, risk: Risk, agent: str) -> dict[str, timedelta]:
        """Each destination that shows this ask, once, with the delay before it does."""
        delays: dict[str, timedelta] = {}
        for route in self.routes:
            # Raising the risk must not hide a card from those who would have seen it.
            risks = (risk, self.terms(action).risk)
            if any(route.selector.selects(action.name, each, agent) for each in risks):
                for destination in route.destinations:
                    delays[destination] = min(route.after, delays.get(destination, route.after))
        return delays or dict.fromkeys(self.default_destinations, timedelta())
