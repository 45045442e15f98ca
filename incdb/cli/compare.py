"""`incdb compare`: the rules of two segments, or of several groups side by side."""

import logging
from argparse import Namespace
from itertools import chain, zip_longest
from typing import Any

from incdb.cli import options, questions
from incdb.cli.answer import SHORT_LIST, Answer, Listing
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.arguments import GROUPS, TIMES
from incdb.query.questions import QUESTIONS
from incdb.query.remarks import described
from incdb.words import plural

log = logging.getLogger("incdb")

Segment = dict[str, Any]
"""Keywords for `Model.segment`."""

MAX_GROUPS = 12


def register(commands: options.Commands) -> None:
    job = "show how the rules differ between periods or groups"
    thresholds = [argument for argument in QUESTIONS["compare_rules"].arguments if not argument.required]
    parser = questions.add(commands, "compare", job, compare, [*thresholds, GROUPS, *TIMES])
    parser.add_argument("before", nargs="?", metavar="BEFORE", help="a SELECT of one segment's basket keys")
    parser.add_argument("after", nargs="?", metavar="AFTER", help="a SELECT of the other's")
    parser.add_argument("--all", action="store_true", help="every rule, not the pairs that differ most")


def compare(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    model = answer.model
    chosen: Segment = {name: given.pop(name) for name in ("groups", "since", "until") if name in given}
    args.groups = list(dict.fromkeys(chosen.get("groups", ())))
    if len(args.groups) > 2 and args.before is None:
        _side_by_side(answer, given, {"since": args.since, "until": args.until}, args)
        return
    before, after = _two_segments(model, chosen, args)
    keys = {"before": model.segment(**before), "after": model.segment(**after)}
    if args.before is None:
        for side, segment in (("before", before), ("after", after)):
            log.info(f"{side.title()}: {plural(len(keys[side]), 'basket')} {described(**segment)}.")
    if args.all or args.before is not None or not answer.is_table or given.get("max_length", 2) != 2:
        answer.show(answer.ask("compare_rules", given | keys, whole=True))
    else:
        answer.show(answer.ask("compare_pairs", given | keys | {"max_length": None}))


def _two_segments(model: Model, chosen: Segment, args: Namespace) -> tuple[Segment, Segment]:
    groups = args.groups
    if args.after is not None and not chosen:
        return {"query": args.before}, {"query": args.after}
    if args.before is not None or not (groups or args.since):
        raise UsageError(
            "Say what to compare: --since DATE for a period against the time before it, --in-group NAME once"
            " or several times, or else two queries. See `incdb compare --help`."
        )
    if len(groups) == 2:
        return chosen | {"groups": groups[:1]}, chosen | {"groups": groups[1:]}
    if args.since:
        return {"groups": groups or None, "until": args.since}, chosen
    return chosen | {"groups": [group.name for group in model.groups() if group.name not in groups]}, chosen


def _side_by_side(answer: Answer, given: dict[str, Any], period: Segment, args: Namespace) -> None:
    """The groups take turns, each bringing the next pair that sets it apart."""
    model, groups, top = answer.model, args.groups, given.get("top", SHORT_LIST)
    if len(groups) > MAX_GROUPS or args.all:
        raise UsageError(f"compare takes up to {MAX_GROUPS} groups, and --all only with one or two.")
    asked = {"level": args.level, "min_count": args.min_count, "top": top, "names": True, "notes": True}
    found = model.ask("group_differences", groups=groups, **period, **asked)
    turns = zip_longest(
        *([row for row in found if (row.group_name, len(row.items)) == (name, 2)] for name in groups)
    )
    pairs = {tuple(row.items): row for row in chain.from_iterable(turns) if row}
    figures = [(figure, group) for figure in ("lift", "count", "confidence") for group in groups]
    named = args.level is None

    def widened(pair: Any) -> list[object]:
        sides = [[item] for item in [*pair.items, *(pair.names if named else ())]]
        there = {row.group_name: row for row in model.by_group(sides[0], sides[1], args.level, **period)}
        return [*sides, *(getattr(there.get(group), figure, None) for figure, group in figures)]

    columns = ["antecedent", "consequent", *["antecedent_names", "consequent_names"] * named]
    columns += [f"{figure} {group}" for figure, group in figures]
    rows = map(widened, [*pairs.values()][:top])
    notes = found.notes if pairs else ["No pair sets one of these groups apart by more than chance explains."]
    answer.show(Listing(columns, rows, [f"confidence {group}" for group in groups], notes))
