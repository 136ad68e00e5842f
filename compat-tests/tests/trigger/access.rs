//! Keys, signatures and HTTPS, and the advice when one of them fails. Also `health`.

use compat_tests::{ACCOUNT, KEY, Server, binary, command};
use serde_json::json;

use crate::scene::{Ended, Scene, Vacant, run};

pub(crate) fn run_as(scene: &Scene, connection_string: &str, arguments: &str) -> Ended {
    run(scene.command(arguments).env("AZURE_STORAGE_CONNECTION_STRING", connection_string))
}

#[test]
fn a_refused_connection_says_what_to_check() {
    let (scene, vacant) = (Scene::with(&[]), Vacant::new());
    for arguments in
        ["queue list", "send orders x", "trigger orders --drain -- ACTOR ;", "reset", "health"]
    {
        run_as(&scene, &vacant.connection_string(), arguments)
            .exits(1)
            .says(&format!("cannot connect to http://127.0.0.1:{}", vacant.port))
            .says("Check that the server is running");
    }
}

#[test]
fn a_wrong_key_says_what_to_check_and_is_not_shown() {
    let scene = Scene::with(&[]);
    for (key, advice) in [("c2VjcmV0", "Check AccountName and AccountKey"), ("c2VjcmV0!", "base64")]
    {
        let wrong = scene.server.connection_string().replace(KEY, key);
        for arguments in ["peek orders", "trigger orders -- ACTOR ;"] {
            let ended = run_as(&scene, &wrong, arguments).exits(1).says(advice);
            assert!(!ended.stderr.contains("c2VjcmV0"));
        }
    }
}

#[test]
fn the_flag_wins_over_the_variable() {
    let (scene, vacant) = (Scene::with(&[]), Vacant::new());
    let flag = format!("--connection-string {}", scene.server.connection_string());
    for arguments in ["queue list", "health"] {
        run_as(&scene, &vacant.connection_string(), &format!("{arguments} {flag}")).exits(0);
    }
}

#[test]
fn a_queue_sas_grants_only_its_permissions() {
    let scene = Scene::with(&["seen"]);
    let url = scene.run("sas orders --permissions r").exits(0).stdout;
    let query = url.strip_prefix(&format!("{}/{ACCOUNT}/orders?", scene.server.url())).unwrap();
    let peek = format!("/orders/messages?peekonly=true&{}", query.trim());
    let answer = scene.client.unsigned().request("GET", &peek).send().expect(200);
    assert_eq!(answer.element("MessageText"), "seen");

    let signed = scene.run("sas orders --permissions ar --json").json();
    let signed = signed["connectionString"].as_str().unwrap();
    run_as(&scene, signed, "send orders added").exits(0);
    run_as(&scene, signed, "receive orders").exits(1).says("403").says("permissions and scope");
    run_as(&scene, signed, "sas orders")
        .exits(1)
        .says("needs a connection string with an AccountKey");
    scene.run("sas orders --permissions w").exits(1).says("raup");
}

#[test]
fn an_account_sas_runs_a_trigger_and_a_queue_sas_keeps_what_it_cannot_poison() {
    let scene = Scene::with(&["bad"]);
    let sas = |scope| scene.run(&format!("sas {scope} --json")).json()["connectionString"].clone();
    let trigger = "trigger orders --drain --max-dequeue-count 1 -- ACTOR fail";
    run_as(&scene, sas("orders").as_str().unwrap(), trigger).exits(1).says("stays in orders");
    scene.advance("10m");
    run_as(&scene, sas("").as_str().unwrap(), trigger).exits(1).says("moved to orders-poison");
    assert_eq!(scene.texts("orders-poison"), ["bad"]);
}

#[test]
fn https_needs_a_trusted_certificate() {
    let scene = Scene::on(Server::start(&["--in-memory", "--tls"]));
    scene.run("queue create orders").exits(1).says("set SSL_CERT_FILE");
    let certificate = scene.server.announced("Certificate: ");
    for arguments in ["queue create orders", "send orders x", "reset"] {
        run(scene.command(arguments).env("SSL_CERT_FILE", &certificate)).exits(0);
    }
    let mut inside_exec = command();
    inside_exec.args(["exec", "--tls", "--"]).arg(binary()).args(["queue", "list", "--json"]);
    assert_eq!(run(&mut inside_exec).json(), json!([]));
}

#[test]
fn a_trusted_certificate_may_have_a_byte_order_mark() {
    let scene = Scene::on(Server::start(&["--in-memory", "--tls"]));
    let pem = std::fs::read_to_string(scene.server.announced("Certificate: ")).unwrap();
    let text = format!("\u{FEFF}{}", pem.replace('\n', "\r\n"));
    scene.write("utf-8.pem", &text);
    scene.write("utf-16.pem", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for variable in ["SSL_CERT_FILE", "LINARITE_CERTIFICATE"] {
        for file in ["utf-8.pem", "utf-16.pem"] {
            run(scene.command("queue list").env(variable, file)).exits(0);
        }
    }
}

#[test]
fn health_finds_the_server_from_its_own_variables() {
    let vacant = Vacant::new();
    for flags in [&["--in-memory", "--no-control"][..], &["--in-memory", "--tls"]] {
        let server = Server::start(flags);
        let (url, port) = (server.url().to_owned(), server.port().to_string());
        let ways = [
            &[("LINARITE_URL", &*url)][..],
            &[("LINARITE_PORT", &port)],
            &[("LINARITE_PORT", &port), ("LINARITE_HOST", "0.0.0.0"), ("LINARITE_TLS", "true")],
        ];
        for variables in ways {
            let mut health = command();
            health.env("AZURE_STORAGE_CONNECTION_STRING", vacant.connection_string());
            let ended = run(health.arg("health").envs(variables.iter().copied())).exits(0);
            assert_eq!(ended.stdout, format!("{url} is up\n"));
        }
        assert_eq!(run(command().args(["health", &url, "--json"])).json()["status"], "ok");
    }
    run(command().arg("health").env("LINARITE_PORT", vacant.port.to_string())).exits(1);
}
