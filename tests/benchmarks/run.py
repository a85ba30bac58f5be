"""The benchmark: prints Markdown tables. Peers take part if they are installed."""

import argparse
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from multiprocessing import get_context
from pathlib import Path

import mlx.core as mx

import gramdec
from gramdec.catalogue import resolve_model
from tests.benchmarks import batches, chart, corpus, coverage, decoding, engines, languages, masks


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


def show_decoding(arguments):
    rows = [
        [
            name,
            f"{t['tokens'] / t['seconds']:.1f}",
            t["tokens"],
            t["passes"],
            f"{t['valid']} of {len(decoding.TASKS)}",
        ]
        for name, t in decoding.compare_decoding(*gramdec.load(arguments.model)).items()
    ]
    header = ["Loop", "Tokens/s", "Tokens", "Forward passes", "Valid"]
    show(f"Extraction with {resolve_model(arguments.model)}", header, rows)


def show_batches(arguments):
    found = batches.measure_batches(*gramdec.load(arguments.model))
    rows = [[found.prompts, f"{found.one_by_one:.1f}", f"{found.batched:.1f}", found.same_answers]]
    show("Batches", ["Prompts", "Tokens/s one by one", "Tokens/s batched", "Same answers"], rows)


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
    "decoding": show_decoding,
    "batches": show_batches,
    "languages": show_languages,
    "scaling": show_scaling,
    "memory": show_memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--model", help="an alias, a Hugging Face name or a folder")
    parser.add_argument("--schemas", type=int, default=400, help="how many of our own")
    parser.add_argument("--maskbench", type=Path, help="use the JSON files of this folder instead")
    parser.add_argument("--chart", type=Path, help="write the masks as an SVG chart")
    arguments = parser.parse_args()
    if arguments.maskbench and not any(arguments.maskbench.rglob("*.json")):
        parser.error(f"{arguments.maskbench} holds no JSON files")

    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    wanted = {"mlx", "mlx-lm", "llguidance", "xgrammar"}
    versions = sorted(f"{d.name} {d.version}" for d in metadata.distributions() if d.name in wanted)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(
        machine,
        mx.default_device(),
        f"Python {platform.python_version()}",
        *versions,
        sep="; ",
        flush=True,
    )
    for part in arguments.only:
        # A process each, so that no part finds caches warm or memory taken.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(PARTS[part], arguments).result()


if __name__ == "__main__":
    main()
