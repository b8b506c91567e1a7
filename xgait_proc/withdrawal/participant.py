"""Deciding whether someone recorded in a derived folder is the participant who withdraws."""

from dataclasses import dataclass

from xgait_proc.derived.ledger import FolderSummary
from xgait_proc.derived.people import Person
from xgait_proc.derived.unrecorded import UNKNOWN_PEOPLE


@dataclass(frozen=True)
class Leaver:
    """The participant who withdraws."""

    user: int
    identities: list[Person]
    """Who they are in each of the study's sessions."""
    session_names: frozenset[str]

    def keys_in(self, summary: FolderSummary, *, is_named: bool) -> set[str]:
        """Return the keys under which a folder holds them.

        :param is_named: whether the user named the folder. Then the same number is enough,
            unless the folder shows that it was another study's.
        """
        return {
            person.key
            for person in summary.people
            if any(identity.is_same_as(person) for identity in self.identities)
            or (is_named and person.user == self.user and not self._is_of_another_study(person))
        }

    def may_be_in(self, summary: FolderSummary) -> bool:
        """Tell whether a folder holds them, or someone of an unknown study who could be them."""
        could_be = {UNKNOWN_PEOPLE.key, Person(user=self.user).key}
        is_possible = any(person.key in could_be for person in summary.people)
        return is_possible or bool(self.keys_in(summary, is_named=False))

    def _is_of_another_study(self, person: Person) -> bool:
        return any(
            _are_comparable(identity, other)
            for identity in self.identities
            for other in (person, *person.origins)
        )


def _are_comparable(one: Person, other: Person) -> bool:
    """Tell whether two identities would have matched, had they been one person's."""
    if one.session or other.session:
        return bool(one.session and other.session)
    return bool(one.fingerprints and other.fingerprints)
