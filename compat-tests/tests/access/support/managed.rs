//! A server with a managed identity, whose token request is replayed by hand.

use compat_tests::{ACCOUNT, Client, Request, Response, encode};
use serde_json::json;

use super::Emulator;

pub(crate) const STORAGE: &str = "https://storage.azure.com";

pub(crate) struct Managed {
    pub(crate) emulator: Emulator,
}

fn port_in(url: &str) -> u16 {
    url.rsplit(':').next().unwrap().split('/').next().unwrap().parse().unwrap()
}

impl Managed {
    pub(crate) fn start(flags: &[&str]) -> Self {
        let usual =
            "--identity --tls --identity-port=0 --blobPort=0 --tablePort=0 --container=files";
        let usual: Vec<_> = usual.split(' ').collect();
        Self { emulator: Emulator::start(&[&usual, flags].concat()) }
    }

    pub(crate) fn variable(&self, name: &str) -> String {
        let line = self.emulator.server.wait_for_line(name);
        line.split('\'').nth(1).unwrap().to_owned()
    }

    pub(crate) fn token_request(&self, resource: &str) -> Request {
        let target = format!("/msi/token?api-version=2019-08-01&resource={}", encode(resource));
        let client = Client::new(port_in(&self.variable("IDENTITY_ENDPOINT"))).unsigned();
        client.raw("GET", &target).header("X-IDENTITY-HEADER", &self.variable("IDENTITY_HEADER"))
    }

    pub(crate) fn token(&self) -> String {
        let answer = self.token_request(STORAGE).send().expect(200).json();
        answer["access_token"].as_str().unwrap().to_owned()
    }

    /// It signs with the account's key.
    pub(crate) fn blob_owner(&self) -> Client {
        Client::new(port_in(&self.variable("AZURE_STORAGE_BLOB_ENDPOINT")))
    }

    pub(crate) fn table_guest(&self) -> Client {
        Client::for_tables(port_in(&self.variable("AZURE_STORAGE_TABLE_ENDPOINT"))).unsigned()
    }

    pub(crate) fn control(&self, method: &str, path: &str) -> Request {
        self.emulator.guest().control(method, &format!("/accounts/{ACCOUNT}{path}"))
    }

    pub(crate) fn assign(&self, roles: &[&str]) -> Response {
        self.emulator.send(&self.control("PUT", "/roles").json(&json!({"assigned": roles})))
    }
}
