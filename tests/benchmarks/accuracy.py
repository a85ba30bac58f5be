"""How often answers are right, and how well confidence ranks them. See docs/answers.md.

python -m tests.benchmarks.accuracy nlu-benchmark/2017-06-custom-intent-engines
"""

import argparse
import json
from pathlib import Path

import mlx.core as mx

import gramdec
from tests.support.models import REAL_MODEL

SLOTS = {
    "AddToPlaylist": ["playlist", "artist"],
    "GetWeather": ["city", "timeRange"],
    "SearchCreativeWork": ["object_name", "object_type"],
}
LABELS = {
    "AddToPlaylist": "playlist",
    "BookRestaurant": "restaurant",
    "GetWeather": "weather",
    "PlayMusic": "music",
    "RateBook": "rating",
    "SearchCreativeWork": "search",
    "SearchScreeningEvent": "movie times",
}
STRINGS = {"free": {"type": "string"}, "quoted": {"type": "string", "x-quote": True}}
ASKED_TO_EXTRACT, ASKED_TO_CLASSIFY = 20, 10


def requests(folder, intent):
    """Each text of the validation part, with its slots."""
    path = folder / intent / f"validate_{intent}.json"
    for request in json.loads(path.read_bytes())[intent]:
        parts = request["data"]
        slots = {part["entity"]: part["text"].strip() for part in parts if "entity" in part}
        yield "".join(part["text"] for part in parts), slots


def conversation(system, examples, text):
    messages = [{"role": "system", "content": system}]
    for question, answer in examples:
        messages += [{"role": "user", "content": question}]
        messages += [{"role": "assistant", "content": answer}]
    return [*messages, {"role": "user", "content": text}]


def extract(engine, folder, string, has_example, schema_place):
    """For each field, its confidence and whether it is right."""
    for intent, names in SLOTS.items():
        usable = [pair for pair in requests(folder, intent) if pair[1].keys() >= set(names)]
        (first, slots), *asked = usable[: 1 + ASKED_TO_EXTRACT]
        examples = [(first, json.dumps({name: slots[name] for name in names}))] * has_example
        system = f"Extract the {' and the '.join(names)} as JSON."
        schema = {"type": "object", "properties": dict.fromkeys(names, string), "required": names}
        after = f"\n\nAnswer with JSON that follows this schema:\n{json.dumps(schema)}"
        after *= schema_place == "after"
        results = engine.batch(
            [conversation(system, examples, text + after) for text, _ in asked],
            [gramdec.Grammar.from_schema(schema, source=text) for text, _ in asked],
            show_schema=schema_place == "before",
            confidence=True,
            max_tokens=50,
        )
        for result, (_, slots) in zip(results, asked, strict=True):
            for name in names:
                field = result.fields[f"/{name}"]
                yield field.confidence, field.value.casefold() == slots[name].casefold()


def classify(engine, folder):
    texts = {label: [t for t, _ in requests(folder, intent)] for intent, label in LABELS.items()}
    examples = [(texts[label][index], label) for index in range(2) for label in texts]
    system = f"Classify the request as one of: {', '.join(texts)}."
    for label, own in texts.items():
        for text in own[2 : 2 + ASKED_TO_CLASSIFY]:
            choice = engine.choose(conversation(system, examples, text), list(texts))
            yield choice.probabilities[choice.label], choice.label == label


def report(name, scored):
    scored = list(scored)
    right = [confidence for confidence, is_right in scored if is_right]
    wrong = [confidence for confidence, is_right in scored if not is_right]
    wins = sum((a > b) + (a == b) / 2 for a in right for b in wrong)
    auroc = f"{wins / (len(right) * len(wrong)):.2f}" if right and wrong else "-"
    mean = sum(right + wrong) / len(scored)
    print(f"| {name} | {len(right)} of {len(scored)} | {mean:.2f} | {auroc} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Snips' 2017-06-custom-intent-engines")
    parser.add_argument("--model", default=REAL_MODEL)
    arguments = parser.parse_args()
    model, tokenizer = gramdec.load(arguments.model)
    model.set_dtype(mx.float32)
    print("| Task | Right | Mean confidence | AUROC |\n|---|---|---|---|")
    with gramdec.Engine(model, tokenizer) as engine:
        setups = [(True, "not shown")]
        setups += [(example, place) for example in (False, True) for place in ("before", "after")]
        for has_example, place in setups:
            for kind, string in STRINGS.items():
                name = f"{kind}, {'one' if has_example else 'no'} example, schema {place}"
                report(name, extract(engine, arguments.folder, string, has_example, place))
        report("choose", classify(engine, arguments.folder))


if __name__ == "__main__":
    main()
