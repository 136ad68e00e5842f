//! Who may use the control API.

use compat_tests::{Request, Server};
use serde_json::json;

use crate::rig::{PRIVATE_KEY, Rig, assert_problem, connection_string};

/// A request for every described route but the health check.
fn guarded_routes() -> Vec<(String, String)> {
    let routes = crate::openapi::routes(&crate::openapi::description(&Rig::new()));
    let fill = |path: String| {
        path.replace("{account}", "devstoreaccount1")
            .replace("{queue}", "jobs")
            .replace("{id}", "1")
    };
    let guarded = routes.into_iter().filter(|(_, path)| path != "/_linarite/health");
    guarded.map(|(method, path)| (method, fill(path))).collect()
}

/// Asserts that every route but the health check refuses a request that `change` has been at.
fn assert_closed(rig: &Rig, change: impl Fn(Request) -> Request, status: u16, words: &str) {
    rig.put("jobs", "kept");
    for (method, path) in guarded_routes() {
        let refusal = change(rig.unsigned().raw(&method, &path).body("{}")).send();
        assert_problem(&refusal, status, None, words);
    }
    change(rig.unsigned().raw("GET", "/_linarite/health")).send().expect(200);
    assert_eq!(rig.take().text, "kept");
}

#[test]
fn only_a_local_or_allowed_host_name_is_served() {
    let rig = Rig::with(&["--allow-host", "Queues.Example.com,ci.example:8080"]);
    let ask = |host| rig.control("GET", "/accounts").header("Host", host).send().status;
    let local = "localhost 10.0.0.5:1 [::1]:10001 my_queue:10001 a.localhost box.LOCAL \
        host.docker.internal:10001 queues.example.com:443 ci.example";
    local.split(' ').for_each(|host| assert_eq!(ask(host), 200, "{host}"));
    let foreign = "example.com localhost.example.com 127.0.0.1.example a.queues.example.com \
        example.notlocal a/b ";
    foreign.split(' ').for_each(|host| assert_eq!(ask(host), 403, "{host}"));
    assert_closed(&rig, |one| one.header("Host", "evil.example"), 403, "--allow-host evil.example");
}

#[test]
fn only_the_servers_own_origin_is_served() {
    let rig = Rig::new();
    let ask = |origin| rig.steer("POST", "/reset").header("Origin", origin).send().status;
    let longer = format!("{}.example", rig.server.url());
    assert_eq!(ask(rig.server.url()), 204);
    for origin in ["null", "", "http://127.0.0.1", "http://127.0.0.1:1", &longer] {
        assert_eq!(ask(origin), 403, "{origin}");
    }
    assert_closed(&rig, |one| one.header("Origin", "https://evil.example"), 403, "Origin");
}

#[test]
fn an_accounts_cors_rules_do_not_open_the_controls() {
    let rig = Rig::new();
    let rule = json!({"allowedOrigins": "*", "allowedMethods": "GET,POST"});
    rig.steer("PUT", "/state").json(&json!({"properties": {"cors": [rule]}})).send().expect(204);
    for method in ["OPTIONS", "GET"] {
        let request = rig.steer(method, "/state").header("Origin", "https://evil.example");
        let refusal = request.header("Access-Control-Request-Method", "GET").send().expect(403);
        assert_eq!(refusal.header("access-control-allow-origin"), None);
    }
}

#[test]
fn a_private_key_brings_a_token_that_is_shown_once() {
    let account = connection_string("shop", PRIVATE_KEY);
    let flags =
        ["--connection-string", "UseDevelopmentStorage=true", "--connection-string", &account];
    let (rig, other) = (Rig::with(&flags), Rig::with(&flags));
    let [token, others] = [&rig, &other].map(|rig| rig.server.announced("Control token: "));
    assert_closed(&rig, |one| one, 401, "Authorization: Bearer");
    for wrong in [&others, &token[1..], &format!("{token}x")] {
        let header = format!("Bearer {wrong}");
        assert_closed(&rig, |one| one.header("Authorization", &header), 401, "token is wrong");
    }
    let request = rig.control("GET", "/accounts");
    assert_eq!(request.send().header("www-authenticate"), Some("Bearer"));
    request.header("Authorization", &format!("bearer {token}")).send().expect(200);
    assert_eq!(rig.server.stdout().matches(&token).count(), 1);
}

#[test]
fn a_given_token_is_required_even_with_the_public_key() {
    let server = Server::start(&["--in-memory", "--control-token", "s3cret"]);
    let request = server.client().control("GET", "/accounts");
    request.send().expect(401);
    let request = request.header("Authorization", "Bearer s3cret");
    request.send().expect(200);
    request.header("Host", "evil.example").send().expect(403);
}

#[test]
fn no_control_leaves_only_the_health_check() {
    let rig = Rig::with(&["--no-control"]);
    assert_closed(&rig, |one| one, 404, "--no-control");
    rig.unsigned().raw("GET", "/_linarite/").send().expect(404);
}
