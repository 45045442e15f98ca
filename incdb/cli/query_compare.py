"""`incdb compare`: the rules of two segments, or of several groups side by side."""

import logging
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

from incdb.cli import options, query, segments
from incdb.cli.answer import SHORT_LIST, Answer, Listing
from incdb.cli.options import given
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.rows import NAME_COLUMNS
from incdb.words import plural

log = logging.getLogger("incdb")

Segment = dict[str, Any]
"""Keywords for `Model.segment`."""

THRESHOLDS = (*query.SUPPORT, "min_confidence", "max_length", "level")
TABLE_LEAVES_OUT: tuple[str, ...] = ("support_before", "support_after", "lift_change")
OF_ONE_DIRECTION = ("change", "confidence_before", "confidence_after", "z")
MAX_GROUPS, RULES_JUDGED = 12, 100
TOO_RARE = "No rule reaches the thresholds on either side. Try a lower --min-count."


def register(commands: options.Commands) -> None:
    job = "show how the rules differ between periods or groups"
    parser = query.add_command(commands, "compare", job, compare, *THRESHOLDS, "top")
    parser.add_argument("before", nargs="?", metavar="BEFORE", help="a SELECT of one segment's basket keys")
    parser.add_argument("after", nargs="?", metavar="AFTER", help="a SELECT of the other's")
    parser.add_argument("--all", action="store_true", help="every rule, not the pairs that differ most")
    options.add_segment(parser)


def compare(model: Model, args: Namespace, answer: Answer) -> None:
    args.groups = args.groups and list(dict.fromkeys(args.groups))
    if args.groups and len(args.groups) > 2 and args.before is None:
        _side_by_side(model, args, answer)
        return
    before, after = _two_segments(model, args)
    keys = {"before": model.segment(**before), "after": model.segment(**after)}
    if args.before is None:
        for side, segment in (("before", before), ("after", after)):
            log.info(f"{side.title()}: {plural(len(keys[side]), 'basket')} {segments.described(**segment)}.")
    if not all(keys.values()):
        log.info(segments.why_empty(answer.sales, {"baskets": []}))
    asked = given(args, *THRESHOLDS) | keys
    if args.all or args.before is not None or not answer.is_table:
        found, leave_out = answer.ask(model.compare_rules, **asked, top=args.top), TABLE_LEAVES_OUT
    else:
        pairs = answer.ask(model.compare_rules, **{"max_length": 2} | asked)
        found = answer.cut(Listing(pairs.columns, _each_pair_once(_habits(model, args, pairs.rows, **keys))))
        leave_out = (*TABLE_LEAVES_OUT, *OF_ONE_DIRECTION)
        if answer.sales.has_customer:
            found = found.with_column("customers_before", partial(_customers, model, args, before))
            found = found.with_column("customers_after", partial(_customers, model, args, after))
    answer.show(found, leave_out, TOO_RARE)


def _two_segments(model: Model, args: Namespace) -> tuple[Segment, Segment]:
    chosen, groups = options.segment(args), args.groups or []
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
        return given(args, "groups") | {"until": args.since}, chosen
    return chosen | {"groups": [group.name for group in model.groups() if group.name not in groups]}, chosen


def _each_pair_once(rules: Iterable[Any]) -> Iterator[Any]:
    """A rule and its reverse have the same lift, so one of them says it all."""
    seen = set()
    for rule in rules:
        if (items := frozenset(rule.antecedent + rule.consequent)) not in seen:
            seen.add(items)
            yield rule


def _habits(
    model: Model, args: Namespace, rules: Iterable[Any], before: list[str], after: list[str]
) -> Iterator[Any]:
    """Leave out a rule that, on the side where it is more common, comes from a few customers."""
    rules = iter(rules)
    while batch := list(islice(rules, RULES_JUDGED)):
        itemsets = [rule.antecedent + rule.consequent for rule in batch]
        verdicts = [model.are_habits(itemsets, side, args.level) for side in (before, after)]
        for rule, habit_before, habit_after in zip(batch, *verdicts, strict=True):
            if habit_after if (rule.support_after or 0) >= (rule.support_before or 0) else habit_before:
                yield rule


def _customers(model: Model, args: Namespace, segment: Segment, rule: dict[str, Any]) -> int | None:
    return model.customers_of(rule["antecedent"] + rule["consequent"], args.level, **segment)


def _side_by_side(model: Model, args: Namespace, answer: Answer) -> None:
    """The groups take turns, each bringing the next rule that most sets it apart from the others."""
    if len(args.groups) > MAX_GROUPS or args.all:
        raise UsageError(f"compare takes up to {MAX_GROUPS} groups, and --all only with one or two.")
    top, period = SHORT_LIST if args.top is None else args.top, given(args, "since", "until")
    keys = {group: model.segment(groups=[group], **period) for group in args.groups}
    log.info(" ".join(f"{group}: {plural(len(baskets), 'basket')}." for group, baskets in keys.items()))
    asked: dict[str, Any] = {"max_length": 2} | given(args, *THRESHOLDS)

    def leaders(group: str) -> tuple[Sequence[str], Iterator[Any]]:
        others = [key for other in keys if other != group for key in keys[other]]
        found = model.compare_rules(others, keys[group], **asked, top=RULES_JUDGED + 2 * top, names=True)
        return found.columns, _habits(model, args, found, others, keys[group])

    columns, queues = zip(*map(leaders, keys), strict=True)
    in_turn = (rule for rule in chain.from_iterable(zip_longest(*queues)) if rule)
    sides = [column for column in columns[0] if column in (*NAME_COLUMNS, *NAME_COLUMNS.values())]
    figures = [(figure, group) for figure in ("lift", "count", "confidence") for group in keys]

    def widened(rule: Any) -> list[object]:
        found = {
            row.group_name: row
            for row in model.by_group(rule.antecedent, rule.consequent, args.level, **period)
        }
        return [
            *(getattr(rule, side) for side in sides),
            *(getattr(found.get(group), figure, None) for figure, group in figures),
        ]

    rules = islice(_each_pair_once(in_turn), top)
    listing = Listing([*sides, *(f"{figure} {group}" for figure, group in figures)], map(widened, rules))
    answer.show(listing, [f"confidence {group}" for group in keys], TOO_RARE)
