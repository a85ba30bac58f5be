"""The benchmark's parts compare like with like. Their times are no concern here."""

from tests.benchmarks import device, jobs
from tests.support.models import random_llama


def test_every_way_through_a_job_answers_each_row(tokenizer, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_TOKENS", 28)
    singly, batched, by_hand, unshared = jobs.compare_jobs(random_llama(), tokenizer, 2).values()
    assert singly.texts == batched.texts and singly.valid == 2
    assert by_hand.texts == unshared.texts and by_hand.positions < unshared.positions


def test_the_checks_of_a_device_hold_on_this_one(tokenizer):
    checks = device.correctness(random_llama(), tokenizer)
    assert checks and all(checks.values()), checks
