"""report.html: one file, which loads nothing else."""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib import resources

from ..._text import counted, number
from . import charts, layers, summary
from .diagnosis import diagnose, limits
from .record import PIPE_NAMES, PIPES, Chip, Kernel, Launch, kernels_of, ratio
from .sources import Sources

_MOST_KERNELS = 12  # in detail
_MOST_LISTED = 200
_MOST_LINES = {"work": 10, "waits": 5}


def render(
    launches: Sequence[Launch], chip: Chip, scope: summary.Scope, findings: Sequence[str]
) -> str:
    kernels, title = kernels_of(launches), escape(summary.headline(launches, chip, scope))
    sources = Sources()
    style, script = (
        resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "timeline.js")
    )
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        '<p class="note">Every figure is from the timing model of ascend_ops. '
        "None was measured on an NPU.</p>",
    ]
    if findings:
        parts.append(
            f'<div class="findings">The checker made {counted(len(findings), "finding")}, and a '
            f"launch that one stopped is left out. The first:<pre>{escape(findings[0])}</pre></div>"
        )
    if caveat := summary.caveat(launches, scope):
        parts.append(
            f'<p class="{"findings" if scope.not_modelled else "note"}">{escape(caveat)}</p>'
        )
    if any(launch.work for launch in launches):
        parts.append(_layers(layers.layers_of(launches, chip), kernels[:_MOST_KERNELS]))
    elif len(kernels) > 1:
        parts.append(_overview(kernels, chip))
    if scope.not_modelled:
        rows = ([escape(text) for text in each] for each in scope.not_modelled)
        parts += ["<h3>Not modelled</h3>", _table(("Left to torch", "Reason"), rows, "left")]
    for index, kernel in enumerate(kernels[:_MOST_KERNELS]):
        parts += [f'<section id="kernel{index}">', *_details(kernel, chip, sources), "</section>"]
    return "\n".join([*parts, f"<script>{script}</script></body></html>\n"])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], style: str) -> str:
    """The cells are HTML."""
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="scroll"><table class="{style}"><tr>{head}</tr>{body}</table></div>'


def _bar(share: float, style: str = "time") -> str:
    fill = f'<i class="{style}" style="width:{min(share, 1):.1%}"></i>'
    return f'<span class="bar">{fill}</span><span class="share">{share:.0%}</span>'


def _layers(every: Sequence[layers.Layer], detailed: Sequence[Kernel]) -> str:
    total_us = sum(layer.time_us for layer in every)
    sections = {kernel.slowest.index: index for index, kernel in enumerate(detailed)}

    def row(layer: layers.Layer) -> list[str]:
        name, *rest = map(escape, layers.cells(layer))
        if own := [sections[each.index] for each in layer.launches if each.index in sections]:
            name = f'<a href="#kernel{min(own)}">{name}</a>'
        shares = (ratio(layer.time_us, total_us), layer.roofline_share)
        return [name, *rest, *map(_bar, shares), layer.bound]

    table = _table(layers.HEADER, map(row, every), "layers")
    return f'<p class="verdict">{layers.totals(every)}</p>{table}'


def _overview(kernels: Sequence[Kernel], chip: Chip) -> str:
    total_us = sum(kernel.time_us for kernel in kernels)

    def row(index: int, kernel: Kernel) -> list[str]:
        name = escape(kernel.slowest.kernel)
        return [
            f'<a href="#kernel{index}">{name}</a>' if index < _MOST_KERNELS else name,
            *(f"{count:,}" for count in (kernel.slowest.block_dim, len(kernel.launches))),
            number(kernel.time_us),
            _bar(ratio(kernel.time_us, total_us)),
            diagnose(kernel.slowest, chip).bound,
        ]

    header = ("Kernel", "Blocks", "Launches", "µs", "Share", "Bound by")
    rows = (row(index, kernel) for index, kernel in enumerate(kernels[:_MOST_LISTED]))
    more = len(kernels) - _MOST_LISTED
    note = f'<p class="note">OpBasicInfo.csv has {counted(more, "more kernel")}.</p>'
    return _table(header, rows, "kernels") + note * (more > 0)


def _details(kernel: Kernel, chip: Chip, sources: Sources) -> Iterator[str]:
    launch = kernel.slowest
    reached = limits(launch, chip)
    yield f"<h2>{escape(launch.title)} <small>{summary.times(kernel)}</small></h2>"
    yield f'<p class="verdict">{escape(diagnose(launch, chip).sentence)}</p>'
    yield _timeline(launch, sources)
    yield '<div class="columns"><div><h3>Roofline</h3>'
    yield charts.roofline(reached)
    rows = [
        (escape(each.name), number(each.reached), number(each.peak), each.unit, _bar(each.share))
        for each in reached.values()
    ]
    yield _table(("Limit", "Reached", "Peak", "", "Share"), rows, "limits")
    if launch.gm_read_bytes:
        yield f'<p class="note">{launch.l2_hit_rate:.0%} of the reads hit L2.</p>'
    yield "</div><div>"
    for kind, cores in launch.kinds.items():
        yield f"<h3>Load per {kind} core <small>{len(cores)} of {chip.cores(kind)}</small></h3>"
        yield charts.load(launch, kind)
    yield "</div></div>"
    yield _lines(launch, sources, "work", "Source lines that cost most")
    yield _lines(launch, sources, "waits", "Where pipes wait longest")


def _lines(launch: Launch, sources: Sources, which: str, title: str) -> str:
    rows = []
    for line in launch.costliest_lines(waits=which == "waits")[: _MOST_LINES[which]]:
        total_us = line.wait_us if line.is_wait else line.busy_us
        rows.append(
            [
                _bar(launch.share_of_time(line, total_us), line.pipe),
                PIPE_NAMES[line.pipe] + f" ({line.core_kind})" * (len(launch.kinds) > 1),
                f"{line.count:,}",
                f"{1e3 * ratio(total_us, line.count):,.0f}",
                f"{ratio(line.bytes, line.count):,.0f}" if line.bytes else "",
                f'<span title="{escape(line.file)}">{escape(line.place)}</span>',
                f"<code>{escape(sources.text(line) or line.name)}</code>",
            ]
        )
    header = ("Share of the time", "Pipe", "Calls", "ns each", "Bytes each", "Line", "")
    return f"<h3>{title}</h3>{_table(header, rows, 'lines')}" if rows else ""


def _timeline(launch: Launch, sources: Sources) -> str:
    if not launch.slices:
        return (
            '<p class="note">It has no timeline: for one, profile it in simulate() with more '
            "slices.</p>"
        )
    note = ""
    if launch.slices_until_us is not None:
        note = (
            f'<p class="note">The timeline stops at {number(launch.slices_until_us)} µs, where the '
            "run had used up its slices. ASCEND_OPS_SIM_SLICES sets their number.</p>"
        )
    # For each track, the line, start and duration of one slice after another, in nanoseconds.
    tracks: list[dict[str, list[int]]] = [{} for _ in launch.cores]
    for core, line, start_us, duration_us in launch.slices:
        track = tracks[core].setdefault(launch.lines[line].pipe, [])
        track += [line, round(1e3 * start_us), round(1e3 * duration_us)]
    data = {
        "end": 1e3 * launch.time_us,
        "pipeNames": PIPE_NAMES,
        "lines": [
            {"title": each.title, "code": sources.text(each), "isWait": each.is_wait}
            for each in launch.lines
        ],
        "cores": [
            {
                "name": core.name,
                "block": core.block,
                "time": core.time_us,
                "tracks": [(pipe, own[pipe]) for pipe in PIPES[core.kind] if pipe in own],
            }
            for core, own in zip(launch.cores, tracks, strict=True)
        ],
    }
    # Source text must not be able to close the element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return (
        "<h3>Timeline</h3>"
        '<div class="timeline"><div class="controls"><select aria-label="Cores"></select>'
        '<button>Whole launch</button><span class="note">Drag to zoom in, and point at a slice for '
        "its source line. A thin line is a wait.</span></div>"
        '<div class="tracks"><canvas></canvas></div><div class="tip" hidden></div>'
        f'<script type="application/json">{text}</script></div>{note}'
    )
