//! `linarite functions`, with the sample app and with apps written for one test.

use std::path::{MAIN_SEPARATOR_STR, Path};

use base64::prelude::*;
use compat_tests::{ACCOUNT, Client, KEY, actor};
use serde_json::{Value, json};

use crate::scene::{EXIT, PYTHON, Process, SCRIPTED_HANDLER, Scene, Vacant, run, wait_for_end_of};

pub(crate) fn trigger() -> Value {
    json!({"type": "queueTrigger", "direction": "in", "name": "item", "queueName": "orders"})
}

pub(crate) fn output(name: &str, queue: &str) -> Value {
    json!({"type": "queue", "direction": "out", "name": name, "queueName": queue})
}

/// An app with the scripted handler and the function `Work`, which takes one message at a time.
pub(crate) fn app(texts: &[&str], bindings: &[Value]) -> Scene {
    let scene = Scene::with(texts);
    let description = json!({"defaultExecutablePath": PYTHON, "arguments": ["handler.py"]});
    let queues = json!({"batchSize": 1, "maxDequeueCount": 2, "messageEncoding": "none"});
    let host =
        json!({"customHandler": {"description": description}, "extensions": {"queues": queues}});
    scene.write("host.json", host.to_string());
    scene.write("handler.py", SCRIPTED_HANDLER);
    scene.write("Work/function.json", json!({"bindings": bindings}).to_string());
    scene
}

pub(crate) fn payload(call: &Value) -> Value {
    serde_json::from_str(call["body"].as_str().unwrap()).unwrap()
}

#[test]
fn the_sample_app_prices_orders_and_poisons_an_unknown_item() {
    let orders = [
        r#"{"item":"tea","count":3,"country":"NO"}"#,
        r#"{"item":"cocoa","count":1,"country":"SE"}"#,
    ]
    .map(|order| BASE64_STANDARD.encode(order));
    let scene = Scene::with(&[&orders[0], &orders[1]]);
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/functions-app");
    let mut command = scene.command("functions --drain");
    command.env("AzureFunctionsJobHost__customHandler__description__defaultExecutablePath", PYTHON);
    run(command.arg(sample).env("AzureWebJobsStorage", scene.server.connection_string()))
        .exits(1)
        .says("PriceOrder: 3 x tea costs 12\n")
        .says("moved to orders-poison after 3 attempts")
        .says("2 succeeded, 1 poisoned");
    assert_eq!(scene.texts("mail-no"), [BASE64_STANDARD.encode("Please pay 12.")]);
    assert_eq!(scene.texts("orders-poison"), [&*orders[1]]);
    assert_eq!(scene.client.count("invoices"), 0);
    let note = &scene.messages("orders-poison")[0]["poison"];
    assert!(note["attempts"] == 3 && note["reason"].to_string().contains("cocoa"), "{note}");
}

#[test]
fn the_payload_is_quoted_as_the_functions_host_quotes_it() {
    let scene = app(&[], &[trigger()]);
    let plain = scene.client.put("orders", "hello");
    scene.client.put("orders", r#"{"n":1,"id":"mine","at":{"x":1},"list":[1]}"#);
    scene.run("functions --drain").exits(0);

    let calls = scene.calls();
    assert_eq!(calls[0]["path"], "/Work");
    assert_eq!(calls[0]["headers"]["x-azure-functions-invocationid"].as_str().unwrap().len(), 36);
    let (first, second) = (payload(&calls[0]), payload(&calls[1]));
    assert_eq!(first["Data"], json!({"item": "\"hello\""}));
    let metadata = &first["Metadata"];
    assert_eq!(metadata["Id"], format!("\"{}\"", plain.id));
    assert_eq!(metadata["DequeueCount"], "1");
    assert_eq!(metadata["sys"]["MethodName"], "Work");
    assert!(metadata["InsertionTime"].as_str().unwrap().ends_with("+00:00"));
    assert_eq!(metadata.get("QueueTrigger"), None);

    assert!(second["Data"]["item"].as_str().unwrap().starts_with(r#""{\"n\":1,"#));
    let metadata = &second["Metadata"];
    assert_eq!([&metadata["n"], &metadata["Id"]], ["\"1\"", "\"mine\""]);
    assert_eq!((&metadata["at"], metadata.get("list")), (&json!({"x": 1}), None));
    wait_for_end_of(&calls[0]["pid"].to_string());
}

#[test]
fn binary_data_comes_in_base64() {
    let mut binding = trigger();
    binding["dataType"] = "binary".into();
    let scene = app(&["AP8K"], &[binding]);
    let setting = "AzureFunctionsJobHost__extensions__queues__messageEncoding";
    run(scene.command("functions --drain").env(setting, "base64")).exits(0);
    assert_eq!(payload(&scene.calls()[0])["Data"]["item"], "AP8K");
}

#[test]
fn outputs_and_logs_count_only_after_a_success() {
    let bindings = [trigger(), output("many", "parts"), output("$return", "to-{city}")];
    let scene = app(&[r#"{"city":"Oslo"}"#, r#"{"city":"refuse"}"#], &bindings);
    let reply = json!({"Logs": ["did it"], "Outputs": {"many": ["a", {"b": 1}]}, "ReturnValue": 7});
    scene.write("reply.json", reply.to_string());
    let ended = scene.run("functions --drain").exits(1);
    assert_eq!(ended.stderr.matches("Work: did it\n").count(), 1);
    assert_eq!(scene.texts("parts"), ["a", r#"{"b":1}"#]);
    assert_eq!(scene.texts("to-oslo"), ["7"]);
}

#[test]
fn an_output_that_cannot_be_written_fails_the_call_and_writes_no_other() {
    let scene = app(&["no city"], &[trigger(), output("a", "parts"), output("b", "to-{city}")]);
    scene.write("reply.json", json!({"Outputs": {"a": "x", "b": "y"}}).to_string());
    scene.run("functions --drain").exits(1).says("the output b: the message has no city");
    assert_eq!(scene.texts("orders-poison"), ["no city"]);
    scene.client.request("GET", "/parts?comp=metadata").send().expect(404);
}

#[test]
fn files_are_read_as_people_save_them() {
    let scene = app(&["aGk="], &[]);
    let host = "\u{FEFF}{ // the host\r\n\"CUSTOMHANDLER\": {\"Description\": {\r\n\
        \"DefaultExecutablePath\": \"PYTHON\", \"Arguments\": [\"handler.py\", \"%Greeting%\",],},},}";
    scene.write("host.json", host.replace("PYTHON", PYTHON));
    let values =
        json!({"GREETING": "hej", "Stem": "ORD", "Shop": scene.server.connection_string()});
    let settings = format!("\u{FEFF}/* local */ {{\"values\": {values},}}");
    let utf16: Vec<_> = settings.encode_utf16().flat_map(u16::to_le_bytes).collect();
    scene.write("local.settings.json", utf16);
    let function = r#"{"Bindings": [{"Type": "QueueTrigger", "Direction": "In", "Name": "item",
        "QueueName": "%STEM%ers", "Connection": "Shop", }, ]}"#;
    scene.write("Work/function.json", function);
    scene.run("functions --drain").exits(0);
    let call = &scene.calls()[0];
    assert_eq!([&call["greeting"], &call["arguments"][0]], ["hej", "hej"]);
    assert_eq!(payload(call)["Data"]["item"], "\"hi\"");
}

#[test]
fn functions_that_do_not_run_are_named() {
    let scene = app(&["one"], &[trigger()]);
    let blob = json!({"type": "table", "direction": "out", "name": "file"});
    for (name, function) in [
        ("Web", json!({"bindings": [{"type": "httpTrigger", "direction": "in", "name": "req"}]})),
        ("Archive", json!({"bindings": [trigger(), blob]})),
        ("Old", json!({"disabled": true, "bindings": [trigger()]})),
        ("Paused", json!({"bindings": [trigger()]})),
    ] {
        scene.write(&format!("{name}/function.json"), function.to_string());
    }
    run(scene.command("functions --drain").env("AzureWebJobs_Paused_Disabled", "true"))
        .exits(0)
        .says("Web: does not run: unsupported bindings: httpTrigger")
        .says("Archive: does not run: unsupported bindings: table")
        .says("Old: does not run: it is disabled")
        .says("Paused: does not run: it is disabled");
    assert_eq!(scene.calls()[0]["path"], "/Work");
}

#[test]
fn a_faulty_app_is_refused_with_the_file_and_the_cause() {
    let function = |field: &str, value: &str| {
        let mut binding = trigger();
        binding[field] = value.into();
        json!({"bindings": [binding]}).to_string()
    };
    for (file, content, cause) in [
        ("Work/function.json", function("queueName", "%Nowhere%"), "there is no setting Nowhere"),
        ("Work/function.json", function("queueName", "a_b"), "the queue name \"a_b\""),
        ("Work/function.json", function("name", "my item"), "only letters, digits and _"),
        ("Work/function.json", function("connection", "Other"), "there is no setting Other"),
        ("Work/function.json", "{\n\"bindings\": [}".into(), "line 2"),
        ("host.json", r#"{"extensions":{"queues":{"batchSize":0}}}"#.into(), "must be 1 to 32"),
        ("host.json", "{}".into(), "cannot tell the app's language"),
        ("local.settings.json", r#"{"IsEncrypted":true}"#.into(), "encrypted"),
    ] {
        let scene = app(&["untouched"], &[trigger()]);
        scene.write(file, content);
        scene.run("functions").exits(1).says(&file.replace('/', MAIN_SEPARATOR_STR)).says(cause);
        assert_eq!(scene.requests("GetMessages"), 0);
    }
    let scene = app(&[], &[trigger()]);
    for (runtime, cause) in [
        ("node", "package.json"),
        ("dotnet-isolated", "`func start`"),
        ("pyhton", "python, node or custom"),
    ] {
        run(scene.command("functions").env("FUNCTIONS_WORKER_RUNTIME", runtime))
            .exits(1)
            .says(cause);
    }
    for file in ["Shop.csproj", "pom.xml", "Work/run.ps1"] {
        let scene = Scene::with(&[]);
        scene.write("host.json", "{}");
        scene.write(file, "");
        scene.run("functions").exits(1).says("`func start`");
    }
    scene.run("functions Work").exits(1).says("it has no host.json");
}

#[test]
fn a_handler_that_crashes_is_started_again() {
    let scene = app(&["crash", "crash too", "good"], &[trigger()]);
    scene
        .run("functions --drain")
        .exits(1)
        .says("starting it again")
        .says("1 succeeded, 2 poisoned");
    assert_eq!(scene.client.count("orders-poison"), 2);
}

#[test]
fn the_handler_ends_with_a_host_that_is_killed() {
    let scene = app(&["one"], &[trigger()]);
    let host = scene.start("functions");
    host.wait_for("succeeded");
    host.kill();
    wait_for_end_of(&scene.calls()[0]["pid"].to_string());
}

#[test]
fn a_handler_that_never_listens_ends_the_run_and_costs_no_attempt() {
    let scene = app(&["untouched"], &[trigger()]);
    let description = json!({"defaultExecutablePath": actor(), "arguments": ["\"exit 4\""]});
    scene.write("host.json", json!({"customHandler": {"description": description}}).to_string());
    scene.run("functions").exits(1).says(&format!("ended 3 times in a row, last with {EXIT}: 4"));
    assert_eq!(scene.client.peek("orders")[0].dequeue_count, 0);
}

#[test]
fn an_emulator_is_started_where_development_storage_is_missing() {
    let (scene, vacant) = (app(&[], &[trigger()]), Vacant::new());
    let mut command = scene.command("functions --connection-string");
    let host = Process::start(command.arg(vacant.connection_string()));
    host.wait_for("started an emulator");
    let client = Client::new(vacant.port);
    client.create_queue("orders");
    client.put("orders", "hello");
    host.wait_for("succeeded");
    host.stop();
    wait_for_end_of(&scene.calls()[0]["pid"].to_string());
}

#[test]
fn the_emulator_that_is_started_serves_blobs_where_the_connection_string_says() {
    let (scene, queues, blobs) = (app(&[], &[trigger()]), Vacant::new(), Vacant::new());
    let account = format!("{};{}", queues.connection_string(), blobs.blob_endpoint());
    let host = scene.start(&format!("functions --connection-string {account}"));
    host.wait_for("started an emulator");
    Client::new(blobs.port).request("PUT", "/files?restype=container").send().expect(201);
    let client = Client::new(queues.port);
    client.create_queue("orders");
    client.put("orders", "hello");
    host.wait_for("succeeded");
    host.stop();
}

#[test]
fn the_handlers_connection_string_names_every_service_on_the_emulators_host() {
    let scene = app(&["hello"], &[trigger()]);
    let queues = format!("QueueEndpoint={}/{ACCOUNT}", scene.server.url());
    let given = format!("AccountName={ACCOUNT};AccountKey={KEY};{queues}");
    scene.run(&format!("functions --drain --connection-string {given}")).exits(0);
    let others = format!(
        "BlobEndpoint=http://127.0.0.1:10000/{ACCOUNT};TableEndpoint=http://127.0.0.1:10002/{ACCOUNT}"
    );
    assert_eq!(scene.calls()[0]["storage"], format!("{given};{others};"));
}
