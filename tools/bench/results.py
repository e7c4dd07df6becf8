# SPDX-License-Identifier: GPL-2.0
"""Figures as a table, a profile and a chart."""

from pathlib import Path
from typing import Any

from tools.lab import apt, host

from .attribution import PARTS

Figures = dict[str, Any]
# By row, then by target.
Results = dict[str, dict[str, Figures]]

BASELINE = "stock"
PROFILE_LINES = 25


def _columns(contenders: dict[str, Figures]) -> list[str]:
    return [name for name in max(contenders.values(), key=len) if name != "profile"]


def _ratio(contenders: dict[str, Figures], name: str, column: str) -> str:
    baseline, own = (contenders.get(who, {}).get(column) for who in (BASELINE, name))
    return f"{baseline / own:.2f}" if baseline and own and name != BASELINE else ""


def table(results: Results) -> str:
    """Return a line for each row and target, with a new heading wherever the columns change."""
    lines: list[str] = []
    heading: list[str] = []
    for row, contenders in results.items():
        for name, figures in contenders.items():
            label = f"{row:28} {name:8}"
            if "error" in figures:
                lines.append(f"{label} failed: {figures['error'].splitlines()[0][:60]}")
                continue
            cells = {c: f"{figures[c]:,.0f}" if c in figures else "" for c in _columns(contenders)}
            if "target" in figures:
                for column in ("target", "guest"):
                    cells[f"stock/{column}"] = _ratio(contenders, name, column)
            if list(figures) == ["IOPS"]:
                for peer in ("disk", "tgt"):
                    rate = contenders.get(peer, {}).get("IOPS")
                    cells[f"over {peer}"] = f"{figures['IOPS'] / rate:.2f}" if rate else ""
            if heading != list(cells):
                heading = list(cells)
                lines += ["", " " * len(label) + "".join(f" {title:>10}" for title in heading)]
            lines.append(label + "".join(f" {v:>{max(len(k), 10)}}" for k, v in cells.items()))
    return "\n".join(line.rstrip() for line in lines)


def profile(figures: Figures) -> str:
    lines = []
    for part, functions in figures["profile"].items():
        lines.append(f"  {part}: {sum(functions.values()):,.0f}")
        shown = list(functions.items())[:PROFILE_LINES]
        lines += [f"    {cost:10,.0f}  {function}" for function, cost in shown]
    return "\n".join(lines)


def chart(results: Results, path: Path) -> None:
    """Draw the target's instructions as bars, split into parts, each row scaled to its dearest."""
    bars = []
    for row, contenders in results.items():
        counted = {name: figures for name, figures in contenders.items() if "target" in figures}
        for name, figures in counted.items():
            scale = 100 / max(other["target"] for other in counted.values())
            parts = " ".join(str(figures[part] * scale) for part in PARTS)
            bars.append(f'"{row}  {name}" {parts} "{figures["target"]:,.0f}"')
        bars += ['"" 0 0 0 ""'] * bool(counted)
    if not bars:
        path.unlink(missing_ok=True)
        return
    data = "\n".join(bars)
    titles = " ".join(f'"{part}"' for part in PARTS)
    apt.install(["gnuplot-nox"])
    script = f"""$bars << END\n{data}\nEND
        set terminal svg size 860,{110 + 15 * len(bars)} font 'sans,11' background 'white'
        set title 'Instructions of the target for each I/O or operation, in an emulated guest'
        set key below; set border 2; set style fill solid noborder
        unset xtics; set ytics scale 0; set xrange [0:112]; set yrange [{len(bars) - 1}:-1]
        left(part) = sum [i=2:part] column(i)
        plot for [part=1:{len(PARTS)}] $bars \\
                using (0):0:(left(part)):(left(part + 1)):($0 - 0.4):($0 + 0.4):ytic(1) \\
                with boxxyerror title word('{titles}', part), \\
            $bars using (left({len(PARTS) + 1}) + 1):0:{len(PARTS) + 2} with labels left notitle
    """
    commands = path.with_suffix(".gnuplot")
    commands.write_text(script)
    path.write_text(host.run("gnuplot", commands))
