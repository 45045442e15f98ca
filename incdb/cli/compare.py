"""`incdb compare`: the rules of two segments, or of several groups side by side."""

import logging
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

from incdb.cli import options, questions
from incdb.cli.answer import SHORT_LIST, Answer, Listing
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.arguments import GROUPS, TIMES
from incdb.query.questions import QUESTIONS
from incdb.query.remarks import described
from incdb.query.rows import NAME_COLUMNS
from incdb.words import plural

log = logging.getLogger("incdb")

Segment = dict[str, Any]
"""Keywords for `Model.segment`."""

OF_ONE_DIRECTION = ("change", "confidence_before", "confidence_after", "z")
MAX_GROUPS, RULES_JUDGED = 12, 100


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
    if args.all or args.before is not None or not answer.is_table:
        answer.show(answer.ask("compare_rules", given | keys, whole=True))
        return
    pairs = answer.ask("compare_rules", {"max_length": 2, **given, **keys, "top": None}, whole=True)
    rows = _each_pair_once(_habits(model, args, pairs.rows, **keys))
    found = answer.cut(pairs._replace(rows=rows, lesser=(*pairs.lesser, *OF_ONE_DIRECTION)))
    if model.sales_period().has_customer:
        found = found.with_column("customers_before", partial(_customers, model, args, before))
        found = found.with_column("customers_after", partial(_customers, model, args, after))
    answer.show(found)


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


def _side_by_side(answer: Answer, given: dict[str, Any], period: Segment, args: Namespace) -> None:
    """The groups take turns, each bringing the next rule that most sets it apart from the others."""
    if len(args.groups) > MAX_GROUPS or args.all:
        raise UsageError(f"compare takes up to {MAX_GROUPS} groups, and --all only with one or two.")
    model, top = answer.model, given.pop("top", SHORT_LIST)
    keys = {group: model.segment(groups=[group], **period) for group in args.groups}
    log.info(" ".join(f"{group}: {plural(len(baskets), 'basket')}." for group, baskets in keys.items()))
    asked: dict[str, Any] = {"max_length": 2} | given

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
    answer.show(listing._replace(lesser=[f"confidence {group}" for group in keys]))
