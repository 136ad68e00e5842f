//! Custom handlers as people write them: their command lines, settings, answers and blobs.

use compat_tests::{Server, WITH_BLOB, actor};
use serde_json::{Value, json};

use crate::{
    functions::{app, output, payload, trigger},
    scene::{PYTHON, Scene, Vacant, run},
};

/// Lays these fields over `host.json`.
fn amend(scene: &Scene, fields: &Value) {
    let mut host: Value =
        serde_json::from_slice(&std::fs::read(scene.path("host.json")).unwrap()).unwrap();
    host.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    scene.write("host.json", host.to_string());
}

fn add_function(scene: &Scene, name: &str, queue: &str) {
    let mut binding = trigger();
    binding["queueName"] = queue.into();
    scene.write(&format!("{name}/function.json"), json!({"bindings": [binding]}).to_string());
}

#[test]
fn the_command_line_is_expanded_joined_and_split_again() {
    let (scene, vacant) = (app(&["one"], &[trigger()]), Vacant::new());
    let description = json!({
        "defaultExecutablePath": "%Interpreter%",
        "arguments": ["replaced"],
        "defaultWorkerPath": "handler.py",
        "workerArguments": ["5%", "--port %FUNCTIONS_HTTPWORKER_PORT%", "", "\"%FUNCTIONS_APP_ROOT_PATH%/a b\"", "%Unset%"],
    });
    let section = json!({"description": description, "port": vacant.port});
    amend(&scene, &json!({"customHandler": null, "httpWorker": section}));
    scene.write(
        "local.settings.json",
        json!({"Values": {"Interpreter": PYTHON, "FUNCTIONS_WORKER_RUNTIME": "node"}}).to_string(),
    );
    let mut command = scene.command("functions --drain");
    command.env("AzureFunctionsJobHost__httpWorker__description__arguments", r#"["-u -B"]"#);
    run(command.env("Interpreter", "")).exits(0).says("httpWorker is the old name");
    let (call, port) = (&scene.calls()[0], vacant.port.to_string());
    let [share, flag, given, path] = &call["arguments"].as_array().unwrap()[..] else {
        panic!("{call}")
    };
    assert_eq!([share, flag, given, &call["port"]], ["5%", "--port", &port, &port]);
    let path = std::path::Path::new(path.as_str().unwrap());
    assert!(path.is_absolute() && path.ends_with("a b"), "{call}");
}

#[test]
fn a_port_that_is_taken_or_never_opened_ends_the_run() {
    let scene = app(&["untouched"], &[trigger()]);
    let description = json!({"defaultExecutablePath": actor(), "arguments": ["\"pause 600000\""]});
    for (name, value, cause) in [
        ("port", json!(scene.server.port()), "cannot give the handler the port"),
        ("initializationTimeout", json!("00:00:00.2"), "within 200ms"),
    ] {
        amend(&scene, &json!({"customHandler": {"description": description, name: value}}));
        scene.run("functions").exits(1).says(cause);
    }
    assert_eq!(scene.requests("GetMessages"), 0);
}

#[test]
fn only_listed_functions_run_and_one_in_error_stops_no_other() {
    let scene = app(&["one"], &[trigger()]);
    scene.client.create_queue("others");
    scene.client.put("others", "kept");
    add_function(&scene, "Other", "others");
    add_function(&scene, "Faulty", "%Unset%");
    amend(&scene, &json!({"functions": ["WORK", "Gone"]}));
    scene.run("functions --drain").exits(0).says("Other: does not run").says("names Gone");
    assert_eq!((scene.calls().len(), scene.texts("others")), (1, vec!["kept".into()]));

    amend(&scene, &json!({"functions": "Work"}));
    scene.run("functions --drain").exits(1).says("functions must be a JSON array");
    amend(&scene, &json!({"functions": []}));
    add_function(&scene, "1st", "orders");
    scene.write("Garbled/function.json", "{");
    let ended = scene.run("functions --drain").exits(1).says("1 succeeded, 0 poisoned");
    ["Faulty", "1st", "Garbled"]
        .iter()
        .fold(ended, |ended, name| ended.says(&format!("{name}: is in error")));
}

#[test]
fn settings_that_surely_mean_something_else_are_named() {
    let scene = app(
        &["\n dGVhIR== "],
        &[trigger(), json!({"type": "http", "direction": "out", "name": "res"})],
    );
    let queues = json!({"maxPollingInterval": 5000});
    let retry = json!({"strategy": "fixedDelay"});
    amend(
        &scene,
        &json!({"functionTimeout": "24:00:00", "extensions": {"queues": queues}, "retry": retry}),
    );
    scene.write(
        "local.settings.json",
        r#"{"Values": {"AzureWebJobsStorage__accountName": "shop"}}"#,
    );
    scene
        .run("functions --drain")
        .exits(0)
        .says("functionTimeout is 24d")
        .says("maxPollingInterval is ")
        .says("host.json: the retry policy has no effect")
        .says(&format!("identity-based connection; the account at {}", scene.server.url()));
    assert_eq!(payload(&scene.calls()[0])["Data"]["item"], "\"tea!\"");
}

#[test]
fn an_answer_may_redirect_and_must_be_json_with_the_bindings_own_names() {
    let scene = app(
        &["moved", "plainly"],
        &[
            trigger(),
            output("Msg", "never"),
            output("$return", "never"),
            output("next", "to-{DateTime:yyyy}-{rand-guid:N}"),
        ],
    );
    scene.write(
        "reply.json",
        json!({"Outputs": {"msg": "x", "$return": "y", "next": "z"}}).to_string(),
    );
    scene
        .run("functions --drain")
        .exits(1)
        .says("its binding is spelt Msg")
        .says("give it as ReturnValue")
        .says("gave text/plain for: {\"Outputs\"");
    assert_eq!(scene.calls()[1]["path"], "/Work/");
    assert_eq!(scene.texts("orders-poison"), ["plainly"]);
    let queues = scene.get("queues");
    let [_, _, made] = &queues["queues"].as_array().unwrap()[..] else { panic!("{queues}") };
    let name = made["name"].as_str().unwrap();
    assert!(name.starts_with("to-20") && name.len() == "to-2030-".len() + 32, "{name}");
}

#[test]
fn a_stuck_handler_is_started_again_and_only_its_cause_is_charged() {
    let scene = app(&["a", "hang", "b", "c"], &[trigger()]);
    let queues = json!({"maxDequeueCount": 1, "messageEncoding": "none"});
    amend(&scene, &json!({"functionTimeout": "00:00:03", "extensions": {"queues": queues}}));
    scene
        .run("functions --drain")
        .exits(1)
        .says("starting it again")
        .says("3 succeeded, 1 poisoned");
    assert_eq!(scene.texts("orders-poison"), ["hang"]);
}

#[test]
fn metadata_has_numbers_as_dotnet_writes_them() {
    let scene = app(
        &[r#"{"a": 1.0, "b": 123456789012345678901234567890, "c": {"d": 1.50}}"#],
        &[trigger()],
    );
    scene.run("functions --drain").exits(0);
    let body = scene.calls()[0]["body"].as_str().unwrap().to_owned();
    let parts =
        [r#""a":"\"1\"""#, r#""b":"\"123456789012345678901234567890\"""#, r#""c":{"d": 1.50}"#];
    assert!(parts.iter().all(|part| body.contains(part)), "{body}");
}

fn blob(direction: &str, name: &str, path: &str) -> Value {
    json!({"type": "blob", "direction": direction, "name": name, "path": path})
}

#[test]
fn blobs_are_read_and_written_where_the_message_says() {
    let bindings = [
        trigger(),
        blob("in", "text", "{path}"),
        blob("in", "missing", "nowhere/{n}"),
        blob("out", "note", "made/{n}.txt"),
        blob("out", "photo", "made/{n}.bin"),
        blob("out", "count", "made/{n}.count"),
    ];
    let scene = app(&[], &bindings);
    let server = Server::start(
        &[&WITH_BLOB[..], &["--in-memory", "--queue=orders", "--container=files"]].concat(),
    );
    let (blobs, account) = (server.blob_client(), server.connection_string());
    blobs
        .request("PUT", "/files/a")
        .header("x-ms-blob-type", "BlockBlob")
        .body("\u{FEFF}thé")
        .send()
        .expect(201);
    let url = server.announced("Blob: ").replace("127.0.0.1", "localhost")
        + "/devstoreaccount1/files/a?sig=x";
    server.client().put("orders", &json!({"path": url, "n": 7}).to_string());
    server.client().put("orders", r#"{"path": "Files", "n": 8}"#);
    scene.write(
        "reply.json",
        json!({"Outputs": {"note": {"a": 1}, "photo": "aGVq", "count": 1234}}).to_string(),
    );
    scene
        .run(&format!("functions --drain --connection-string {account}"))
        .exits(1)
        .says("the input text: the path \"Files\" is not");
    let data = &payload(&scene.calls()[0])["Data"];
    assert_eq!((&data["text"], data.get("missing")), (&json!("\"thé\""), Some(&Value::Null)));
    let read = |name| blobs.request("GET", &format!("/made/{name}")).send().expect(200).body;
    assert_eq!(["7.txt", "7.bin", "7.count"].map(read), [r#"{"a":1}"#, "hej", "1234"]);
}

#[test]
fn a_mistake_in_a_template_costs_no_message() {
    let undirected = json!({"type": "queue", "name": "next", "queueName": "next"});
    let paths = ["Box/a", "files", "files/{id", "files/{DateTime:MMMM}"]
        .map(|path| blob("out", "file", path));
    for binding in paths.into_iter().chain([output("next", "to_{city}"), undirected]) {
        let scene = app(&["untouched"], &[trigger(), binding]);
        scene.run("functions --drain").exits(1).says("Work: is in error");
        assert_eq!(scene.requests("GetMessages"), 0);
    }
}

#[test]
fn a_server_without_blob_ends_the_run_and_poisons_nothing() {
    let (scene, vacant) =
        (app(&["kept"], &[trigger(), blob("in", "file", "files/a")]), Vacant::new());
    let queues = scene
        .server
        .connection_string()
        .split(';')
        .filter(|part| !part.starts_with("Blob"))
        .collect::<Vec<_>>()
        .join(";");
    let account = format!("{queues}{}", vacant.blob_endpoint());
    scene.run(&format!("functions --connection-string {account}")).exits(1).says("--blob");
    let server = Server::start(&["--in-memory", "--queue=orders", "--blobPort=0"]);
    server.client().put("orders", "kept");
    scene
        .run(&format!("functions --connection-string {}", server.connection_string()))
        .exits(1)
        .says("--blob");
    assert_eq!(server.client().peek("orders")[0].dequeue_count, 1);
}

#[test]
fn watch_takes_up_a_new_function() {
    let scene = app(&["one"], &[trigger()]);
    scene.client.create_queue("others");
    scene.client.put("others", "two");
    let host = scene.start("functions --watch");
    host.wait_for("succeeded");
    add_function(&scene, "Other", "others");
    host.wait_for("Other: message");
    host.stop().says(&format!("Other{}function.json has changed", std::path::MAIN_SEPARATOR));
}
