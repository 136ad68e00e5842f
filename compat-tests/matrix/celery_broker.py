"""Runs Celery tasks through a worker whose broker is the endpoint under test."""

import os

from celery import Celery, Task
from celery.contrib.testing.worker import start_worker

from report import reporting, same

SECONDS = 60

app = Celery(
    broker=f"azurestoragequeues://{os.environ['MATRIX_KEY']}@{os.environ['MATRIX_URL']}",
    backend="cache+memory://",
)
app.conf.update(
    broker_transport_options={
        "queue_name_prefix": os.environ["MATRIX_PREFIX"],
        "polling_interval": 0.05,
    },
    # Remote control needs fan-out, which this broker lacks.
    worker_enable_remote_control=False,
)


@app.task
def shout(text: str) -> str:
    return text.upper()


@app.task(bind=True)
def succeed_at_third_try(task: Task) -> int:
    if task.request.retries < 2:
        raise task.retry(countdown=0)
    return task.request.retries


with reporting("tasks"):
    # Sent before there is a worker, so it has to wait in the queue.
    early = shout.delay("<žluť & 🦀>")
    with start_worker(app, perform_ping_check=False, shutdown_timeout=SECONDS):
        results = [early, succeed_at_third_try.delay(), *(shout.delay(c) for c in "abc")]
        values = [result.get(timeout=SECONDS, interval=0.05) for result in results]
    same(values, ["<ŽLUŤ & 🦀>", 2, "A", "B", "C"])
