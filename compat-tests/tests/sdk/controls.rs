//! The test controls, as a test of an application that uses the SDK would use them.
//!
//! Only Linarite has them, so these tests always start their own server.

use std::time::Duration;

use azure_core::{FixedRetryOptions, RetryOptions};
use azure_storage::StorageCredentials;
use azure_storage_queues::QueueClient;
use compat_tests::{Client, KEY, PATIENCE, Request, Server};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::connect::Account;
use crate::target::{Outcome, assert_refused, count, receive_one, visible_texts};

const HOUR: Duration = Duration::from_hours(1);

/// An account of one test's own, with the seeded queue `orders`.
struct Sandbox {
    client: Client,
    account: Account,
    orders: QueueClient,
}

fn start() -> Server {
    Server::start(&["--in-memory", "--queue", "orders"])
}

impl Sandbox {
    fn new(server: &Server, name: &str) -> Self {
        let made = server.client().control("PUT", &format!("/accounts/{name}")).send().expect(201);
        let account = Account::parse(made.json()["connectionString"].as_str().unwrap());
        Self { client: server.client(), orders: account.client().queue_client("orders"), account }
    }

    fn control(&self, method: &str, path: &str) -> Request {
        self.client.control(method, &format!("/accounts/{}{path}", self.account.name))
    }

    fn advance(&self, span: &str) {
        self.control("POST", "/clock").json(&json!({"advance": span})).send().expect(200);
    }

    /// Adds a rule, and returns a client that retries.
    fn with_fault(&self, rule: &Value) -> QueueClient {
        self.control("POST", "/faults").json(rule).send().expect(201);
        let retry = FixedRetryOptions::default().delay(Duration::from_millis(10));
        let credentials = StorageCredentials::access_key(self.account.name.clone(), KEY);
        let builder = self.account.builder(credentials);
        builder
            .retry(RetryOptions::fixed(retry.max_total_elapsed(PATIENCE)))
            .build()
            .queue_client("orders")
    }

    fn statuses(&self) -> Value {
        let log = self.control("GET", "/requests").send().json();
        log["requests"].as_array().unwrap().iter().map(|one| one["status"].clone()).collect()
    }
}

#[tokio::test]
async fn a_message_expires_after_seven_days() -> Outcome {
    let server = start();
    let sandbox = Sandbox::new(&server, "test");
    sandbox.orders.put_message("hello").await?;
    sandbox.advance("6d 23h");
    let message = receive_one(&sandbox.orders).await?;
    sandbox.advance("1h");
    assert_eq!(count(&sandbox.orders).await?, 0);
    assert_refused(
        sandbox.orders.pop_receipt_client(message).delete().await,
        404,
        "MessageNotFound",
    );
    Ok(())
}

#[tokio::test]
async fn a_lease_lapses_five_times() -> Outcome {
    let server = start();
    let sandbox = Sandbox::new(&server, "test");
    sandbox.orders.put_message("poison").await?;
    for attempt in 1..=5 {
        assert_eq!(receive_one(&sandbox.orders).await?.dequeue_count, attempt);
        assert!(visible_texts(&sandbox.orders).await?.is_empty());
        sandbox.advance("31s");
    }
    assert_eq!(receive_one(&sandbox.orders).await?.dequeue_count, 6);
    Ok(())
}

#[tokio::test]
async fn the_sdks_retry_survives_two_503s() -> Outcome {
    let server = start();
    let sandbox = Sandbox::new(&server, "test");
    let rule = json!({
        "operation": "PutMessage", "queue": "orders", "effect": "error", "code": "ServerBusy", "times": 2
    });
    sandbox.with_fault(&rule).put_message("once").await?;
    assert_eq!(sandbox.statuses(), json!([503, 503, 201]));
    assert_eq!(visible_texts(&sandbox.orders).await?, ["once"]);
    Ok(())
}

#[tokio::test]
async fn a_dropped_reply_makes_the_sdk_put_a_duplicate() -> Outcome {
    let server = start();
    for (name, effect, copies) in [("before", "disconnect", 1), ("after", "drop-reply", 2)] {
        let sandbox = Sandbox::new(&server, name);
        sandbox.with_fault(&json!({"effect": effect, "times": 1})).put_message("pay").await?;
        assert_eq!(sandbox.statuses(), json!([null, 201]));
        assert_eq!(visible_texts(&sandbox.orders).await?, vec!["pay"; copies]);
    }
    Ok(())
}

#[tokio::test]
async fn fifty_parallel_tests_have_their_own_accounts_and_clocks() -> Outcome {
    let server = start();
    let test = async |hours: usize| {
        let sandbox = Sandbox::new(&server, &format!("test{hours}"));
        // One message falls due at the end of this test's hours, and one an hour later.
        let due = HOUR * u32::try_from(hours).unwrap();
        sandbox.orders.put_message(format!("due {hours}")).visibility_timeout(due).await?;
        sandbox.orders.put_message("not yet").visibility_timeout(due + HOUR).await?;
        assert!(visible_texts(&sandbox.orders).await?.is_empty());
        sandbox.advance(&format!("{hours}h"));
        assert_eq!(visible_texts(&sandbox.orders).await?, [format!("due {hours}")]);
        assert_eq!(count(&sandbox.orders).await?, 2);
        sandbox.control("DELETE", "").send().expect(204);
        Outcome::Ok(())
    };
    try_join_all((1..=50).map(test)).await.map(drop)
}

#[tokio::test]
async fn an_export_imported_elsewhere_gives_the_same_state() -> Outcome {
    let (one, other) = (start(), start());
    let (source, copy) = (Sandbox::new(&one, "source"), Sandbox::new(&other, "copy"));
    source.advance("100d");
    for text in ["leased", "<ready> & é", "next"] {
        source.orders.put_message(text).await?;
    }
    source.orders.get_messages().visibility_timeout(2 * HOUR).await?;
    source.orders.put_message("delayed").visibility_timeout(HOUR).ttl(3 * HOUR).await?;
    let export = source.control("GET", "/state").send().expect(200).body;
    copy.control("PUT", "/state").body(export).send().expect(204);

    for visible in [2, 3, 4, 3] {
        let mut seen = Vec::new();
        for sandbox in [&source, &copy] {
            let peeked = sandbox.orders.peek_messages().number_of_messages(32).await?.messages;
            let brief = peeked.into_iter().map(|m| (m.message_id, m.message_text, m.dequeue_count));
            seen.push((brief.collect::<Vec<_>>(), count(&sandbox.orders).await?));
            sandbox.advance("61m");
        }
        assert_eq!((&seen[0], seen[0].0.len()), (&seen[1], visible));
    }
    Ok(())
}

#[tokio::test]
async fn a_foreign_origin_a_foreign_host_and_a_missing_token_cannot_reset() -> Outcome {
    let account = "AccountName=shop;AccountKey=cHJpdmF0ZQ==";
    let server =
        Server::start(&["--in-memory", "--queue", "orders", "--connection-string", account]);
    let account = Account::parse(&format!("{account};QueueEndpoint={}/shop", server.url()));
    let orders = account.client().queue_client("orders");
    orders.put_message("kept").await?;

    let token = format!("Bearer {}", server.announced("Control token: "));
    let reset =
        server.client().control("POST", "/accounts/shop/reset").header("Authorization", &token);
    reset.clone().header("Origin", "https://evil.example").send().expect(403);
    reset.clone().header("Host", "evil.example").send().expect(403);
    reset.clone().without("Authorization").send().expect(401);
    assert_eq!(count(&orders).await?, 1);
    reset.send().expect(204);
    assert_eq!(count(&orders).await?, 0);
    Ok(())
}
