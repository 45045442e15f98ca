"""`incdb load`."""

import argparse

from incdb.cli import options, output
from incdb.model import Model

OWN_OPTIONS = (
    "table repeats redo catalogue layout basket item ignore split first_item blank blank_keys spanning codes"
    " header skip sheet delimiter encoding dates decimal"
)


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "load", "put sales files in a table, and refresh", run=run, creates_server=True
    )
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        metavar="FILE",
        help="CSV, TSV, FIMI or SPMF text, a workbook or Parquet; also packed",
    )
    add("--table", metavar="NAME", help="the table, which load creates (default: the model's, else sales)")
    add(
        "--repeats",
        choices=("replace", "extend", "apart"),
        help="what to do with baskets that are in the table already",
    )
    add("--redo", action="store_true", help="load these files anew, with these options alone")
    add(
        "--catalogue",
        action="append",
        metavar="FILE",
        help="a file of products, for --names and --categories",
    )

    add = parser.add_argument_group("how the files are written (default: told from each file)").add_argument
    add(
        "--layout",
        choices=("lines", "baskets", "matrix"),
        help="a line per item, a basket per line, or a column per item",
    )
    add("--basket", metavar="COL[,COL]", help="the columns of the basket's key, by name or by number from 1")
    add("--item", metavar="COL", help="the column of the item, in the lines layout")
    add("--ignore", metavar="COL[,COL]", help="columns to leave out")
    add("--split", metavar="CHAR", help="what separates the items in a cell that lists several")
    add("--blank", metavar="WORD[,WORD]", help="what stands for no basket or no item, such as nan")
    add("--blank-keys", choices=("fill", "drop"), help="whether a line without a key joins the basket above")
    add("--spanning", action="store_const", const=True, help="a basket may span days or customers")
    add("--codes", choices=("plain", "verbatim"), help="whether to read the code 39.0 as 39")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip", type=int, metavar="N", help="leave out the first N lines")
    add("--first-item", type=int, metavar="N", help="number the items of a matrix with no header from N")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--delimiter", metavar="CHAR", help="what separates fields: a character, tab or space")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--dates", choices=("day-first", "month-first", "year-first"), help="how to read 01/02/03")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    options.add_source(parser, without=("key",))
    options.add_storage(parser)


def run(model: Model, args: argparse.Namespace) -> None:
    own = {name: getattr(args, name) for name in OWN_OPTIONS.split()}
    loaded = model.load(*args.files, **own, **options.source(args), **options.storage(args))
    for line in str(loaded).split("\n"):
        output.say(line)
