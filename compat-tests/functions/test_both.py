"""What Python and Node.js apps do alike."""

import json
import os
import re
import signal
import subprocess

import pytest

SAMPLES = ["functions-app", "functions-app-python", "functions-app-node"]


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_sample_chains_1000_orders_and_poisons_an_unknown_item(app, sample):
    app.copy(sample)
    orders = [{"item": "tea", "count": count, "country": "NO"} for count in range(1000)]
    app.send("orders", *orders, {"item": "cocoa", "count": 1, "country": "SE"})
    said = app.drain(status=1)
    assert "PriceOrder: 3 x tea costs 12\n" in said
    assert (said.count("failed on attempt"), "2000 succeeded, 1 poisoned" in said) == (2, True)
    assert app.texts("mail-no") == sorted(f"Please pay {4 * count}." for count in range(1000))
    [poison] = app.account.messages("orders-poison")
    assert "cocoa" in poison.poison.reason


def test_one_line_is_a_whole_test_even_if_the_app_names_development_storage(app, language):
    app.code(
        language,
        python="""
        @app.queue_trigger("message", "orders", "Shop")
        def work(message): print("got", message.get_body().decode())
        """,
        node="""
        const handler = (message) => console.log("got", message);
        app.storageQueue("work", { queueName: "orders", connection: "Shop", handler });
        """,
    )
    app.write("local.settings.json", {"Values": {"Shop": "UseDevelopmentStorage=true"}})
    app.write("seed.json", {"queues": [{"name": "orders", "messages": ["dGVh"]}]})
    server = [app.command()[0], "exec", "--check", "--seed", app.folder / "seed.json", "--"]
    assert "got tea\n" in app.drain(before=server)


def test_a_function_gets_all_that_is_known_of_its_message(app, language):
    app.code(
        language,
        python="""
        @trigger("orders")
        @output("$return", "seen")
        def work(message: func.QueueMessage, context: func.Context):
            times = [message.insertion_time, message.expiration_time, message.time_next_visible]
            facts = [message.get_json(), message.id, message.dequeue_count, message.pop_receipt]
            names = [context.function_name, context.invocation_id]
            return json.dumps({"all": [*facts, *names, *(time.isoformat() for time in times)]})
        """,
        node="""
        function handler(message, { triggerMetadata: known, functionName, invocationId }) {
          const times = [known.insertionTime, known.expirationTime, known.nextVisibleTime];
          const facts = [message, known.id, known.dequeueCount, known.popReceipt];
          return { all: [...facts, functionName, invocationId, ...times] };
        }
        app.storageQueue("work", { queueName: "orders", return: to("seen"), handler });
        """,
    )
    order = {"item": "thé \U0001f375\u2028"}
    app.send("orders", json.dumps(order, ensure_ascii=False))
    [sent] = app.account.messages("orders")
    app.drain()
    *facts, receipt, name, invocation, put, expiry, visible = json.loads(*app.texts("seen"))["all"]
    assert (facts, name, len(invocation)) == ([order, sent.id, 1], "work", 36)
    assert receipt and put < visible < expiry
    assert put == sent.insertion_time.replace(microsecond=0).isoformat()


def test_outputs_are_one_many_binary_or_none(app, language):
    app.code(
        language,
        python="""
        @trigger("orders", data_type="binary")
        @output("one", "one")
        @output("many", "many")
        @output("raw", "raw")
        @output("unset", "unset")
        def work(message: bytes, one: func.Out[str], many: func.Out[typing.List[str]], raw, unset):
            one.set({"n": 1})
            many.set(["a", "b"])
            raw.set(message)
        """,
        node="""
        const [one, many, raw, unset] = ["one", "many", "raw", "unset"].map(to);
        function handler(message, { extraOutputs }) {
          extraOutputs.set(one, { n: 1 });
          extraOutputs.set(many, ["a", "b"]);
          extraOutputs.set(raw, message);
        }
        const extraOutputs = [one, many, raw, unset];
        const dataType = "binary";
        app.storageQueue("work", { queueName: "orders", dataType, extraOutputs, handler });
        """,
    )
    app.send("orders", b"\0\xff")
    app.drain()
    assert json.loads(*app.texts("one")) == {"n": 1}
    assert (app.texts("many"), app.bodies("raw")) == (["a", "b"], [b"\0\xff"])
    assert app.control.exchange("GET", "queues/unset/messages")[0] == 404


def test_a_claim_check_goes_through_blobs(app, language):
    app.code(
        language,
        python="""
        @trigger("orders")
        @app.blob_input("photo", "uploads/{file.name}", "")
        @app.blob_output("copy", "turned/{file.name}", "")
        @output("$return", "turned")
        def turn(message, photo: func.InputStream, copy: func.Out[bytes]):
            if photo is not None:
                copy.set(photo.read()[::-1])
            return message.get_json()["file"]["name"]

        @trigger("turned")
        @app.blob_input("photo", "turned/{queueTrigger}", "", data_type="binary")
        @output("$return", "sizes")
        def measure(message: str, photo: bytes):
            return f"{message} {photo and len(photo)}"
        """,
        node="""
        const photo = input.storageBlob({ path: "uploads/{file.name}" });
        const copy = output.storageBlob({ path: "turned/{file.name}" });
        app.storageQueue("turn", {
          queueName: "orders", extraInputs: [photo], extraOutputs: [copy], return: to("turned"),
          handler(message, context) {
            context.extraOutputs.set(copy, context.extraInputs.get(photo)?.reverse());
            return message.file.name;
          },
        });
        const turned = input.storageBlob({ path: "turned/{queueTrigger}", dataType: "binary" });
        app.storageQueue("measure", {
          queueName: "turned", extraInputs: [turned], return: to("sizes"),
          handler: (name, call) => `${name} ${call.extraInputs.get(turned)?.length ?? "None"}`,
        });
        """,
    )
    name, content = "may/é 1%.png", bytes(range(256)) * 20_000
    app.blobs.create_container("uploads").upload_blob(name, content)
    app.send("orders", {"file": {"name": name}}, {"file": {"name": "missing"}})
    app.drain()
    assert app.blobs.get_blob_client("turned", name).download_blob().readall() == content[::-1]
    assert app.texts("sizes") == [f"{name} {len(content)}", "missing None"]


def test_an_exception_shows_the_apps_own_stack_and_becomes_the_note(app, language):
    app.code(
        language,
        python="""
        def deep_down(item): raise ValueError(f"no {item}")
        @trigger("orders")
        def work(message: str): deep_down(message)
        """,
        node="""
        function deep_down(item) { throw new RangeError(`no ${item}`); }
        app.storageQueue("work", { queueName: "orders", handler: (item) => deep_down(item) });
        """,
    )
    app.send("orders", "cocoa\x1b[2J")
    said = app.drain(status=1)
    reason = app.account.messages("orders-poison")[0].poison.reason
    assert reason.splitlines()[0].endswith("Error: no cocoa\x1b[2J")
    for text in (said, reason):
        assert "deep_down" in text
        assert not any(word in text for word in ("<linarite>", "[stdin]", "InvocationModel"))
    assert "\x1b" not in said


def test_calls_run_at_once(app, language):
    app.code(
        language,
        python="""
        threads, tasks = threading.Barrier(4), []
        @trigger("orders")
        def work(message): threads.wait(60)
        @trigger("others")
        async def other(message):
            tasks.append(message)
            while len(tasks) < 16: await asyncio.sleep(0.01)
        """,
        node="""
        for (const [queueName, count] of [["orders", 4], ["others", 16]]) {
          const waiting = [];
          const handler = () => new Promise((go) => {
            if (waiting.push(go) === count) for (const one of waiting) one();
          });
          app.storageQueue(queueName, { queueName, handler });
        }
        """,
    )
    app.send("orders", *"abcd")
    app.send("others", *"abcdefghijklmnop")
    assert "20 succeeded, 0 poisoned" in app.drain()


@pytest.mark.parametrize(("deed", "reason"), [("crash", "exit status: 3"), ("hang", "timed out")])
def test_a_lost_worker_costs_the_other_messages_no_attempt(app, language, deed, reason):
    # The others are under way for as long as the first process lives.
    app.code(
        language,
        python="""
        is_first = not os.path.exists("started")
        pathlib.Path("started").touch()
        @trigger("orders")
        @output("$return", "done")
        async def work(message: str):
            if message == "crash": os._exit(3)
            if message == "hang": time.sleep(600)
            await asyncio.sleep(600 * is_first)
            return message
        """,
        node="""
        const isFirst = !fs.existsSync("started");
        fs.writeFileSync("started", "");
        async function handler(message) {
          if (message === "crash") process.exit(3);
          if (message === "hang") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
          await new Promise((go) => setTimeout(go, 600_000 * isFirst));
          return message;
        }
        app.storageQueue("work", { queueName: "orders", return: to("done"), handler });
        """,
    )
    app.host(timeout="00:00:03" if deed == "hang" else "00:01:00", maxDequeueCount=1)
    app.send("orders", *"abc", deed, *"def")
    assert "6 succeeded, 1 poisoned" in app.drain(status=1)
    assert (app.texts("done"), app.texts("orders-poison")) == ([*"abcdef"], [deed])
    assert reason in app.account.messages("orders-poison")[0].poison.reason


def test_a_message_that_is_known_to_hang_holds_up_no_other(app, language):
    app.code(
        language,
        python="""
        @trigger("orders")
        async def work(message):
            pathlib.Path(f"attempt{message.dequeue_count}").touch()
            await asyncio.sleep(600)
        @trigger("others")
        def other(message): pass
        """,
        node="""
        app.storageQueue("work", { queueName: "orders", handler(_, { triggerMetadata }) {
          fs.writeFileSync(`attempt${triggerMetadata.dequeueCount}`, "");
          return new Promise(() => {});
        } });
        app.storageQueue("other", { queueName: "others", handler() {} });
        """,
    )
    app.host(timeout="00:00:04")
    app.send("orders", "hang")
    with app.running():
        app.wait_for((app.folder / "attempt2").exists)
        app.send("others", "quick")
        app.wait_for_log("moved to orders-poison")
    said = app.log.read_text()
    assert said.index("other: message") < said.index("moved to") and "runs again" not in said


def test_functions_that_do_not_run_are_named_once_and_the_rest_run(app, language):
    app.code(
        language,
        python="""
        @app.route("web")
        def web(req): pass
        @app.timer_trigger("timer", "0 0 * * * *")
        def nightly(timer): pass
        @trigger("%UNSET%")
        def faulty(message): pass
        @trigger("others")
        def paused(message): pass
        @app.retry(strategy="fixed_delay", max_retry_count="2", delay_interval="00:00:01")
        @trigger("orders")
        def work(message):
            if message.dequeue_count == 1: os._exit(3)
        """,
        node="""
        const handler = () => {};
        app.http("web", { handler });
        app.timer("nightly", { schedule: "0 0 * * * *", handler });
        app.storageQueue("faulty", { queueName: "%UNSET%", handler });
        app.storageQueue("paused", { queueName: "others", handler });
        app.generic("work", {
          trigger: { type: "queueTrigger", name: "item", queueName: "orders" },
          retry: { strategy: "fixedDelay", maxRetryCount: 2, delayInterval: 1000 },
          handler: (_, context) => context.triggerMetadata.dequeueCount === 1 && process.exit(3),
        });
        """,
    )
    app.env["AzureWebJobs.paused.Disabled"] = "true"
    app.send("orders", "tea")
    app.send("others", "kept")
    said = app.drain(status=1)
    for line in [
        "web: does not run: unsupported bindings: httpTrigger",
        "nightly: does not run: unsupported bindings: timerTrigger",
        "faulty: is in error",
        "paused: does not run: it is disabled",
        "work: the retry policy has no effect",
        "starting it again",
        "1 succeeded, 0 poisoned",
    ]:
        assert said.count(line) == 1, said
    assert app.texts("others") == ["kept"]


@pytest.mark.parametrize("mistake", ["library", "syntax"])
def test_an_app_that_does_not_load_says_why_and_costs_no_attempt(app, language, mistake):
    python, node, words = {
        "library": ("import no_such", 'require("no_such");', ["no_such", " install"]),
        "syntax": ("def broken(:", "function broken( {", ["SyntaxError", app.folder.name]),
    }[mistake]
    app.code(language, python=python, node=node)
    app.send("orders", "kept")
    said = app.drain(status=1)
    assert all(word in said for word in [*words, "cannot load the app"]), said
    assert app.account.messages("orders")[0].dequeue_count == 0


def answering(app, language, answer):
    app.code(
        language,
        python=f"""
        @trigger("orders")
        @output("$return", "answers")
        def work(message): return {answer}
        """,
        node=f"""
        const handler = () => {answer};
        app.storageQueue("work", {{ queueName: "orders", return: to("answers"), handler }});
        """,
    )


def test_watch_takes_up_new_code_and_outlives_a_mistake(app, language):
    answering(app, language, '"old"')
    with app.running("--watch") as host:
        app.send("orders", "a")
        app.wait_for_log("succeeded on attempt 1")
        app.write("notes.txt", "no code")
        answering(app, language, "((")
        app.wait_for_log("waiting for the app's files to change")
        app.send("orders", "b")
        answering(app, language, '"newer"')
        app.wait_for_log("succeeded on attempt 1", times=2)
        host.send_signal(signal.SIGTERM)
        assert host.wait(60) == 0
    assert app.texts("answers") == ["newer", "old"]
    assert "notes.txt" not in app.log.read_text()


def test_the_worker_ends_with_a_host_that_is_killed(app, language):
    answering(app, language, {"python": "str(os.getpid())", "node": "process.pid"}[language])
    with app.running():
        app.send("orders", "a")
        [_] = app.account.wait_for_messages("answers", 1, "2m")
        [pid] = app.texts("answers")
        os.kill(int(pid), 0)
    state = ["ps", "-o", "stat=", "-p", pid]
    app.wait_for(lambda: subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"))


def test_identity_based_connections_use_the_identity_and_its_roles(app, language):
    app.code(
        language,
        python="""
        @app.queue_trigger("message", "orders", "Shop")
        @app.blob_output("$return", "files/out.txt", "")
        def work(message: str):
            print("uses", os.environ["Shop__queueServiceUri"], os.environ.get("AZURE_PASSWORD"))
            return message
        """,
        node="""
        app.storageQueue("work", {
          queueName: "orders",
          connection: "Shop",
          return: output.storageBlob({ path: "files/out.txt" }),
          handler(message) {
            const { Shop__queueServiceUri, AZURE_PASSWORD = "None" } = process.env;
            console.log("uses", Shop__queueServiceUri, AZURE_PASSWORD);
            return message;
          },
        });
        """,
    )
    values = {
        "AzureWebJobsStorage": "UseDevelopmentStorage=true",
        "Shop__queueServiceUri": "https://127.0.0.1:1/shop",
        "AZURE_PASSWORD": "real",
    }
    app.write("local.settings.json", {"Values": values})
    app.write("seed.json", {"queues": [{"name": "orders", "messages": ["dGVh"]}]})
    command = [app.command()[0], "exec", f"--seed={app.folder / 'seed.json'}", "--container=files"]
    said = app.drain(before=[*command, "--identity", "--"])
    assert re.search(r"uses https://127\.0\.0\.1:\d+/devstoreaccount1 None", said)
    assert "AZURE_PASSWORD is not passed on" in said
    assert re.findall(r'--role "Storage (.*)"', said) == [
        "Queue Data Reader:orders",
        "Queue Data Message Processor:orders",
        "Blob Data Contributor:files",
    ]
    refused = app.drain(status=1, before=[*command, "--role=queue-sender", "--"])
    assert "GetMessages needs the role" in refused
