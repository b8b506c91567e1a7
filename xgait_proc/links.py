"""Choosing and grouping links by their names, such as `wifi/r1` or `fr3`."""

from collections.abc import Iterable

from rigs import XgaitError, suggest

ALL = "all"

LinkChoice = str | Iterable[str]
"""`all`, modalities or links' names, as a list or with commas between them."""


def modality_name(link: str) -> str:
    return link.partition("/")[0]


def by_modality(links: Iterable[str]) -> dict[str, list[str]]:
    """Group links by modality, keeping their order."""
    groups: dict[str, list[str]] = {}
    for link in links:
        groups.setdefault(modality_name(link), []).append(link)
    return groups


def in_turn(links: Iterable[str]) -> list[str]:
    """Return each modality's first link, then each one's second, and so on."""
    groups = by_modality(links).values()
    ranks = {link: rank for group in groups for rank, link in enumerate(group)}
    return sorted(ranks, key=ranks.__getitem__)


def matching_links(links: Iterable[str], choice: LinkChoice) -> list[str]:
    """Return the links that a choice names, ignoring whatever else it names."""
    words = set(_words(choice))
    return [link for link in links if words & {ALL, modality_name(link), link}]


def choose_links(links: Iterable[str], choice: LinkChoice, owner: str = "The rig") -> list[str]:
    """Return the links that a choice names, and refuse a name that fits none of them.

    :param owner: what has the links, as the subject of the refusal.
    """
    names = list(dict.fromkeys(links))
    words = _words(choice)
    valid = dict.fromkeys([ALL, *by_modality(names), *names])
    for word in words:
        if word not in valid:
            raise XgaitError(f"{owner} has no links called '{word}'. {suggest(word, valid)}")
    return matching_links(names, words)


def _words(choice: LinkChoice) -> list[str]:
    is_list = isinstance(choice, Iterable) and not isinstance(choice, str)
    words = choice if is_list else str(choice).split(",")
    return [str(word).strip().lower() for word in words]
