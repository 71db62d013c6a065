"""Vowpal Wabbit's text format for contextual bandits, with one line or one block a decision.

In a block, actions are named by their position counted from 1, whatever number the label has.
"""

import re
from typing import TextIO

import polars as pl

from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.text import Piece, pieces

LABELLED = re.compile(r"[^|]*:")
LABEL = r"(?:^|\s)(?<action>\d+):(?<loss>[^\s:]+):(?<probability>[^\s:]+)(?:\s|$)"
BAD_LABEL = "it needs exactly one label of the form action:cost:probability, and then a '|'"
STRAY_SHARED = "'shared' must be the first line of its block, after an empty one"

text, head = pl.col("text"), pl.col("head")


def read_vowpal(file: TextIO, first_lines: list[str], features: bool) -> Source:
    if _in_blocks(first_lines):
        frames = (_blocks(piece, features) for piece in pieces(file, unfinished=_in_block))
    else:
        frames = (_single_lines(piece, features) for piece in pieces(file))
    return Source(frames, integer_names=True)


def _in_blocks(lines: list[str]) -> bool:
    """Blocks have shared lines, or about one label each and more lines with none."""
    blocks = [block.split("\n") for block in re.split(r"\n\s*\n", "".join(lines).strip())]
    if any(block[0].lstrip().startswith("shared") for block in blocks):
        return True
    labels = sum(bool(LABELLED.match(line)) for line in lines)
    return labels < 2 * len(blocks) and 2 * labels <= sum(map(len, blocks))


def _in_block(lines: str, was: bool) -> bool:
    return lines.removesuffix("\n").rpartition("\n")[2].strip() != ""


def _parsed(piece: Piece, features: bool) -> pl.DataFrame:
    """Each line's label, and its features if they are wanted."""
    halves = text.str.splitn("|", 2).struct.rename_fields(["head", "body"])
    lines = piece.lines().with_columns(halves.struct.unnest())
    # A log repeats its labels, and a regular expression is slow, so read each of them once.
    label = head.str.extract_groups(LABEL).struct
    labels = lines.select(head.unique()).with_columns(
        label.field("action").cast(pl.Int64, strict=False),
        label.field("loss", "probability").cast(pl.Float64, strict=False),
        labelled=head.str.contains(":", literal=True),
        sound=(head.str.count_matches(r":[^\s:]*:") == 1) & ~head.str.contains(r"^\d+\s+\d+:"),
        shared=head.str.starts_with("shared"),
    )
    readable = pl.all_horizontal(pl.col("action", "loss", "probability").is_not_null())
    lines = lines.join(labels, on="head", how="left", maintain_order="left").with_columns(
        block=(text == "").cum_sum(),
        bad=pl.col("body").is_null() | pl.col("labelled") & ~(pl.col("sound") & readable),
    )
    lines = lines.filter(text != "")
    if features:
        lines = lines.join(_features(lines["body"]), on="body", how="left", maintain_order="left")
    return lines


def _features(bodies: pl.Series) -> pl.DataFrame:
    """`|space:2 a b:3` gives space.a worth 2 and space.b worth 6. `:5` is named by its position."""
    body, token = pl.col("body"), pl.col("token")
    space = body.str.extract(r"^([^\s:]+)")
    scale = body.str.extract(r"^[^\s:]*:(\S+)").fill_null("1").cast(pl.Float64, strict=False)
    distinct = bodies.unique().to_frame().with_row_index("place")  # Candidates repeat.
    tokens = (
        distinct.select("place", body.str.split("|"))
        .explode("body")
        .select(
            "place",
            prefix=(space + ".").fill_null(""),
            scale=scale,
            token=body.str.replace(r"^\S+", "").str.extract_all(r"\S+"),
        )
        .with_columns(position=pl.int_ranges(token.list.len()))
        .explode("token", "position")
        .drop_nulls("token")
        .with_columns(token.str.splitn(":", 2).struct.rename_fields(["name", "value"]))
        .unnest("token")
    )
    name = pl.when(pl.col("name") == "").then(pl.col("position").cast(pl.String)).otherwise("name")
    value = pl.col("value").fill_null("1").cast(pl.Float64, strict=False) * pl.col("scale")
    entries = tokens.select("place", feature=pl.col("prefix") + name, value=value)
    listed = entries.group_by("place").agg(features=pl.struct("feature", "value"))
    return distinct.join(listed, on="place").drop("place")


def _standard(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        "place",
        "action",
        "probability",
        "loss",
        pl.col("^(eligible|features|action_features)$"),
        left_out=pl.when(~pl.col("labelled") & ~pl.col("bad")).then(pl.lit("unlabelled")),
        problem=pl.when("bad").then(pl.lit(BAD_LABEL)),
    )


def _single_lines(piece: Piece, features: bool) -> pl.DataFrame:
    return _standard(_parsed(piece, features))


def _blocks(piece: Piece, features: bool) -> pl.DataFrame:
    shared, labelled, place = pl.col("shared"), pl.col("labelled"), pl.col("place")
    lines = _parsed(piece, features).with_columns(
        action=(~shared).cum_sum().over("block"), labelled=labelled & ~shared
    )
    rows = lines.group_by("block", maintain_order=True).agg(
        pl.coalesce(place.filter("bad").first(), place.filter(labelled).last(), place.first()),
        pl.col("action", "probability", "loss").filter(labelled).first(),
        labelled.any(),
        bad=pl.col("bad").any() | (labelled.sum() > 1),
        stray=shared.slice(1).any(),
        eligible=pl.col("action").filter(~shared),
    )
    if features:
        entries = lines.select("block", "shared", "action", "features").explode("features")
        entries = entries.drop_nulls("features").unnest("features")
        grouped = entries.group_by("block").agg(
            features=pl.struct("feature", "value").filter(shared),
            action_features=pl.struct("action", "feature", "value").filter(~shared),
        )
        rows = rows.join(grouped, on="block", how="left", maintain_order="left")
    stray = pl.when(pl.lit(rows["stray"])).then(pl.lit(STRAY_SHARED))
    return _standard(rows).with_columns(problem=pl.coalesce("problem", stray))
