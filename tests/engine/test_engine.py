"""The engine among threads, tasks and failures."""

import asyncio
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Literal

import mlx.core as mx
import pytest

import gramdec
from gramdec import Engine, GramdecError, Grammar, LimitError
from gramdec.engine import load
from gramdec.engine.context import context_tokens
from gramdec.engine.engine import answer_of, driver_of
from gramdec.engine.request import Request
from gramdec.engine.scheduling.idle import warming
from gramdec.engine.scheduling.jobs import Job
from gramdec.engine.scoring.labels import Labels
from tests.support.architectures import Watched, tiny_model

DIGITS = Grammar.from_regex("[0-9]{12}")
ENDLESS = {"constraint": Grammar.from_regex("[0-9]{3000}"), "max_tokens": 4000}
PROMPTS = [[30 + row] * (row + 1) for row in range(4)]


@pytest.fixture
def model():
    return Watched(tiny_model())


@pytest.fixture
def engine(model, tokenizer):
    with Engine(model, tokenizer) as engine:
        yield engine


@pytest.fixture
def due(tokenizer):
    return [gramdec.generate(tiny_model(), tokenizer, prompt, DIGITS).text for prompt in PROMPTS]


def is_left_alone(engine):
    """A call made after a cancellation is scheduled after it, too."""
    engine.generate([40], DIGITS)
    return all(job.has_ended for job in driver_of(engine).scheduler.running)


def test_calls_from_threads_share_passes(engine, model, due):
    long = engine.stream([50], **ENDLESS)
    next(long)
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda prompt: engine.generate(prompt, DIGITS).text, PROMPTS))
    assert texts == due and max(rows for rows, _ in model.passes) > 1


async def test_calls_from_tasks(engine, due):
    results = await asyncio.gather(*(engine.agenerate(prompt, DIGITS) for prompt in PROMPTS))
    assert [result.text for result in results] == due
    assert "".join([step.text async for step in engine.astream(PROMPTS[0], DIGITS)]) == due[0]


def test_leaving_a_stream_ends_its_work(engine):
    for _ in engine.stream([50], **ENDLESS):
        break
    assert is_left_alone(engine)


async def test_cancelling_a_task_ends_its_work(engine, model):
    task = asyncio.create_task(engine.agenerate([50], **ENDLESS))
    while not model.passes:
        await asyncio.sleep(0.001)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert is_left_alone(engine)


def test_a_pass_that_one_prompt_breaks_harms_no_other(engine, model, due):
    def refuse(tokens):
        if 99 in tokens.flatten().tolist():
            raise ValueError("a bad prompt")

    async def together():
        calls = (engine.agenerate(prompt, DIGITS) for prompt in [[99, 99], *PROMPTS])
        return await asyncio.gather(*calls, return_exceptions=True)

    model.before = refuse
    bad, *good = asyncio.run(together())
    assert str(bad) == "a bad prompt" and [result.text for result in good] == due


@pytest.mark.parametrize("failures", [1, 2])
def test_out_of_memory_drops_the_store_and_tries_once_more(engine, model, due, failures):
    engine.generate([60] * 30, DIGITS)
    store, sizes = driver_of(engine).scheduler.store, []

    def run_out(tokens):
        sizes.append(store.size)
        if len(sizes) <= failures:
            raise RuntimeError("[metal::malloc] Attempting to allocate 99 bytes")

    model.before = run_out
    if failures == 2:
        with pytest.raises(GramdecError, match="out of memory at 1 tokens"):
            engine.generate(PROMPTS[0], DIGITS)
    assert engine.generate(PROMPTS[0], DIGITS).text == due[0]
    assert sizes[0] > sizes[1] == 0


def test_closing_ends_calls_under_way_and_refuses_new_ones(engine):
    steps = engine.stream([50], **ENDLESS)
    next(steps)
    engine.close()
    with pytest.raises(GramdecError, match="closed"):
        list(steps)
    with pytest.raises(GramdecError, match="closed"):
        engine.generate([50], DIGITS)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads as Linux does")
def test_engines_leave_no_threads_behind(model, tokenizer):
    counts = []
    for _ in range(12):
        with Engine(model, tokenizer) as engine:
            engine.generate([50], Grammar.from_regex("1"))
        counts.append((threading.active_count(), len(os.listdir("/proc/self/task"))))
    assert counts[-1][0] <= counts[1][0] and counts[-1][1] < counts[1][1] + 5


def test_an_engine_at_work_does_not_keep_the_program_from_ending(model_folder):
    program = f"""
import gramdec
engine = gramdec.Engine.load({str(model_folder)!r})
steps = engine.stream("Hi", gramdec.Grammar.from_regex("[a-z]{{99999}}"), max_tokens=10**6)
print(bool(next(steps).text))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=200)
    assert (done.returncode, done.stdout) == (0, b"True\n"), done.stderr


def test_the_context_of_a_multimodal_model_is_that_of_its_text():
    arguments = SimpleNamespace(text_config={"max_position_embeddings": 777})
    assert context_tokens(SimpleNamespace(args=arguments)) == 777
    assert context_tokens(tiny_model()) == 4096


def test_a_context_that_yarn_lengthens():
    rope = {"factor": 4.0, "original_max_position_embeddings": 100}
    arguments = SimpleNamespace(max_position_embeddings=120, rope_scaling=rope)
    assert context_tokens(SimpleNamespace(args=arguments)) == 400


def test_a_prompt_past_the_context_is_refused_before_any_pass(engine, model):
    message = "4,097 tokens, and the model holds only 4,096"
    with pytest.raises(LimitError, match=rf"prompts\[1\]: .*{message}"):
        engine.batch([[50], [50] * 4097], DIGITS)
    with pytest.raises(LimitError, match=message):
        engine.choose([50] * 4097, ["1", "2"])
    assert not model.passes


def test_labels_flip_no_switch_under_the_prompts_of_other_threads(tokenizer):
    Labels(tokenizer, ["<|im_end|>"])
    assert not tokenizer.backend_tokenizer.encode_special_tokens


@pytest.mark.parametrize(("shards", "is_whole"), [(0, False), (1, False), (2, True)])
def test_a_download_is_whole_with_its_last_shard(tmp_path, monkeypatch, shards, is_whole):
    monkeypatch.setattr(load, "try_to_load_from_cache", lambda _, name: str(tmp_path / name))
    for number in range(1, shards + 1):
        (tmp_path / f"model-0000{number}-of-00002.safetensors").touch()
    assert load._is_downloaded("some/model") is is_whole


def test_logits_that_are_not_numbers_give_no_answer(engine, model):
    model.lm_head.weight *= math.nan
    mx.eval(model.model)
    with pytest.raises(GramdecError, match="not numbers"):
        engine.generate([50], DIGITS)


@pytest.mark.parametrize(("system", "is_listed"), [("Say low or high.", False), ("Say low.", True)])
def test_labels_that_are_named_already_are_not_listed_again(tokenizer, system, is_listed):
    request = Request.of(tokenizer, "Hi", Literal["low", "high"], {"system": system})
    assert ("Answer with one of" in tokenizer.decode(request.prompt)) is is_listed


def test_collecting_an_engine_does_not_wait_for_its_pass(model, tokenizer):
    """The collector may run on a thread that the pass waits for."""
    is_in_pass, may_go_on, waits = threading.Event(), threading.Event(), []
    model.before = lambda _: (is_in_pass.set(), waits.append(may_go_on.wait(20)))
    engine = Engine(model, tokenizer)
    driver = driver_of(engine)
    job = answer_of(engine, [50], DIGITS, {}).job()
    job.tell = lambda *report: None
    driver._submit([job])
    assert is_in_pass.wait(60)
    del engine
    assert driver.is_closed
    may_go_on.set()
    driver.close()
    assert all(waits)


def test_a_wait_for_the_device_is_used_and_outlasted_by_one_step_at_most():
    steps, is_under_way = [], threading.Event()

    def endless():
        while True:
            steps.append(threading.current_thread())
            is_under_way.set()
            yield

    def failing():
        yield 1 / 0

    jobs = [Job(None, warming=failing()), Job(None, warming=endless())]
    with warming(jobs):
        assert is_under_way.wait(60)
    assert not steps[-1].is_alive()
    assert [job.warming is None for job in jobs] == [True, False]
