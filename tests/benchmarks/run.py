"""The benchmark: prints Markdown tables. Peers take part if they are installed."""

import argparse
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from multiprocessing import get_context
from operator import eq
from pathlib import Path

import mlx.core as mx

import gramdec
from gramdec.catalogue import resolve_model
from tests.benchmarks import (
    chart,
    corpus,
    coverage,
    device,
    engines,
    first_time,
    jobs,
    languages,
    masks,
)


def show(title, header, rows):
    print(f"\n## {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def show_masks(arguments):
    folder = arguments.maskbench
    cases = corpus.maskbench_schemas(folder) if folder else corpus.own_schemas(arguments.schemas)
    makers = engines.installed_engines()
    table, used = masks.compare_masks(makers, languages.llama3_tokenizer(), cases)
    rows = [
        [title, *(f"{v:,.0f}" if v >= 100 else f"{v:.1f}" for v in figures.values())]
        for title, figures in table.items()
    ]
    show(f"Masks, on the {used} schemas that all engines take", ["µs", *makers], rows)
    if arguments.chart:
        del table["Vocabulary set-up"]
        arguments.chart.write_text(chart.bar_chart(table), encoding="utf-8")


def show_coverage(arguments):
    if not arguments.maskbench:
        return
    rows = []
    for key_order in ("any", "schema"):
        counts = coverage.measure_coverage(corpus.maskbench_cases(arguments.maskbench), key_order)
        shares = (f"{counts[o]:,} ({counts[o] / counts.total():.1%})" for o in coverage.OUTCOMES)
        rows.append([f"`{key_order}`", *shares])
    show("Schema coverage", ["`key_order`", *coverage.OUTCOMES], rows)


def show_first_time(arguments):
    rows = [
        [way, *(f"{1000 * s:.0f}" for s in apart(_host_seconds, arguments, way))]
        for way in first_time.WAYS
    ]
    header = ["The grammar is", "ms before the first pass", "ms between passes"]
    show("The host's time in one answer", header, rows)


def _host_seconds(arguments, way):
    return first_time.host_seconds(*load(arguments), way)


def show_report(arguments):
    """All that tells how gramdec does on this machine."""
    model, tokenizer = load(arguments)
    print("\n<!-- The report: paste from here to the end. -->\n")
    print(f"- Machine: {machine()}\n- Versions: {versions()}")
    print(f"- Model: {Path(resolve_model(arguments.model)).name}{', float32' * arguments.float32}")
    for check, holds in device.correctness(model, tokenizer).items():
        print(f"- {'Holds' if holds else 'FAILS'}: {check}", flush=True)
    costs = device.pass_costs(model)
    rows = [
        ["ms", *(f"{1000 * cost:.1f}" for cost in costs.values())],
        ["Against one", *(f"{cost / costs[1]:.2f}" for cost in costs.values())],
    ]
    show("The cost of a pass", ["Positions", *costs], rows)
    measured = jobs.compare_jobs(model, tokenizer)
    due = next(iter(measured.values())).texts
    rows = [
        [name, f"{m.seconds:.1f}", m.positions, m.passes, m.valid, sum(map(eq, m.texts, due))]
        for name, m in measured.items()
    ]
    header = ["", "Seconds", "Positions", "Passes", "Valid", "As in the first row"]
    show(f"A whole job of {len(due)} rows", header, rows)


def load(arguments):
    model, tokenizer = gramdec.load(arguments.model)
    if arguments.float32:
        model.set_dtype(mx.float32)
    return model, tokenizer


def machine():
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    name = mx.device_info().get("device_name", "")
    parts = [platform.platform(terse=True), name, f"{os.cpu_count()} cores", f"{memory:.0f} GiB"]
    return ", ".join(filter(None, [*parts, f"MLX on the {mx.default_device().type.name.upper()}"]))


def versions():
    wanted = {"gramdec", "mlx", "mlx-lm", "llguidance", "xgrammar"}
    found = {f"{d.name} {d.version}" for d in metadata.distributions() if d.name in wanted}
    return ", ".join([f"Python {platform.python_version()}", *sorted(found)])


def apart(work, *arguments):
    """In a process of its own, so that it finds no cache warm and no memory taken."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def show_languages(_):
    rows = [
        [
            row["grammar"],
            row["text"],
            row["tokens"],
            f"{row['mean_ms']:.2f}",
            f"{row['median_ms']:.2f}",
        ]
        for row in languages.measure(languages.llama3_tokenizer())
    ]
    show("Programming languages", ["Grammar", "Text", "Tokens", "Mean ms", "Median ms"], rows)


def show_scaling(_):
    rows = [
        [title, f"{size:,}", f"{1000 * seconds:.0f}"] for title, size, seconds in masks.scaling()
    ]
    show("Checking long texts", ["Document", "Bytes", "ms"], rows)


def show_memory(_):
    levels = masks.memory_growth(languages.llama3_tokenizer(), 10_000)
    header = ["Schemas", *(f"{1000 * n:,}" for n in range(1, 11))]
    show("Memory", header, [["MB above the tokenizer", *(f"{level:.0f}" for level in levels)]])


PARTS = {
    "masks": show_masks,
    "coverage": show_coverage,
    "languages": show_languages,
    "scaling": show_scaling,
    "memory": show_memory,
    "first-time": show_first_time,
    "report": show_report,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--model", help="an alias, a Hugging Face name or a folder")
    parser.add_argument("--float32", action="store_true", help="quicker on a CPU with a BLAS")
    parser.add_argument("--schemas", type=int, default=400, help="how many of our own")
    parser.add_argument("--maskbench", type=Path, help="use the JSON files of this folder instead")
    parser.add_argument("--chart", type=Path, help="write the masks as an SVG chart")
    arguments = parser.parse_args()
    if arguments.maskbench and not any(arguments.maskbench.rglob("*.json")):
        parser.error(f"{arguments.maskbench} holds no JSON files")

    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    print(f"{machine()}; {versions()}", flush=True)
    for part in arguments.only:
        apart(PARTS[part], arguments)


if __name__ == "__main__":
    main()
