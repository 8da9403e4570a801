"""Turns a passage's evidence into a name, `unknown` or a retraction."""

from sidelong_daemon.announcer import Announcer
from sidelong_daemon.continuity import Passages
from sidelong_daemon.passage import Passage
from sidelong_gallery.matching import Candidate, Match, Matcher

_GLIMPSES_FOR_UNKNOWN = {False: 2, True: 6}
"""By whether a name still seems near."""
_HITS_OF_A_REAL_FACE = 3
_SUPPORTING_SCORE = 2.5
_RETRACTING_SHORTFALL = 2.5


class Decider:
    """Decides for the passages of one camera."""

    def __init__(self, passages: Passages, matcher: Matcher, announcer: Announcer) -> None:
        self._passages = passages
        self._matcher = matcher
        self._announcer = announcer
        self.namings_with_views = 0

    def consider(self, passage: Passage) -> None:
        """Decide on a passage that has just taken a look."""
        if passage.match is None:
            looks, merits = zip(*((g.look, g.merit**2) for g in passage.evidence), strict=True)
            passage.match = self._matcher.match_track(looks, merits, passage.budget_share)
        match = passage.match
        if passage.named and _contradicts(match, passage.named):
            self._retract(passage)
        if match.named and passage.named is None and self._may_name(passage, match.named):
            self._name(passage, match.named)
        elif (
            not passage.announced
            and passage.glimpses >= _GLIMPSES_FOR_UNKNOWN[passage.is_promising]
        ):
            self._call_unknown(passage)

    def gallery_changed(self) -> None:
        """Withdraw the names of erased or expired people, and have every passage matched again."""
        for passage in self._passages.open:
            passage.match = None
            if passage.named and not self._matcher.may_be_named(passage.named.person):
                self._retract(passage)

    def close(self, passage: Passage) -> None:
        """Send a passage's last events. A face that only flickered into view gets none."""
        if (
            not passage.announced
            and max(passage.trail.hits, passage.glimpses) >= _HITS_OF_A_REAL_FACE
        ):
            self._call_unknown(passage)
        if passage.announced:
            self._announcer.left(passage)

    def _may_name(self, passage: Passage, leader: Candidate) -> bool:
        """The face in view must bear the name out itself, whatever earlier looks showed."""
        return (
            leader.person not in passage.announced
            and self._matcher.likeness(passage.latest.look, [leader.template_look])
            >= _SUPPORTING_SCORE
        )

    def _name(self, passage: Passage, leader: Candidate) -> None:
        if not passage.announced and (earlier := self._passages.earlier_part(passage)):
            self._passages.merge(earlier, passage)
            return
        passage.named = leader
        passage.announced.add(leader.person)
        passage.naming_event = self._announcer.identified(passage, leader)
        self.namings_with_views += leader.used_views

    def _call_unknown(self, passage: Passage) -> None:
        passage.announced.add(None)
        self._announcer.unknown(passage)

    def _retract(self, passage: Passage) -> None:
        self._announcer.retracted(passage)
        passage.named = passage.naming_event = None


def _contradicts(match: Match, named: Candidate) -> bool:
    """Whether better evidence names someone else, or leaves this name far behind."""
    if match.named:
        return match.named.person != named.person
    score = max((c.score for c in match.candidates if c.person == named.person), default=0)
    return match.threshold - score > _RETRACTING_SHORTFALL
