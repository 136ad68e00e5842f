//! The endpoint under test, and assertions that the tests share.

use std::fmt::Debug;
use std::{env, thread};

use azure_core::error::ErrorKind;
use azure_storage_queues::operations::Message;
use azure_storage_queues::{QueueClient, QueueServiceClient};
use compat_tests::Server;
use futures_util::TryStreamExt;
use uuid::Uuid;

use crate::connect::Account;

pub(crate) type Outcome = azure_core::Result<()>;

/// A server of this test's own, or a borrowed endpoint that is tidied up afterwards.
pub(crate) struct Target {
    pub(crate) account: Account,
    pub(crate) service: QueueServiceClient,
    /// Starts the name of every queue of this test, and of no other queue.
    pub(crate) prefix: String,
    server: Option<Server>,
}

impl Target {
    pub(crate) fn new() -> Self {
        let (connection_string, server) = match env::var("COMPAT_CONNECTION_STRING") {
            Ok(given) if !given.is_empty() => (given, None),
            _ => {
                let server = Server::in_memory();
                (server.connection_string(), Some(server))
            }
        };
        let account = Account::parse(&connection_string);
        let prefix = format!("compat-{}-", Uuid::new_v4().simple());
        Self { service: account.client(), account, prefix, server }
    }

    /// A target whose account-wide settings may be changed, if there is one.
    pub(crate) fn account_wide() -> Option<Self> {
        let target = Self::new();
        if target.server.is_none() && env::var("COMPAT_ACCOUNT_WIDE").as_deref() != Ok("1") {
            eprintln!("skipped: set COMPAT_ACCOUNT_WIDE=1 to let tests change account settings");
            return None;
        }
        Some(target)
    }

    /// A client for a queue that does not exist yet.
    pub(crate) fn absent(&self, name: &str) -> QueueClient {
        self.service.queue_client(format!("{}{name}", self.prefix))
    }

    /// A new queue that holds these messages.
    pub(crate) async fn queue(&self, texts: &[&str]) -> azure_core::Result<QueueClient> {
        let queue = self.absent("queue");
        queue.create().await?;
        for text in texts {
            queue.put_message(*text).await?;
        }
        Ok(queue)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if self.server.is_some() {
            return;
        }
        let (service, prefix) = (self.account.client(), self.prefix.clone());
        // The test's own runtime cannot be blocked on from here.
        let tidy = thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(delete_queues(service, prefix))
        });
        if !matches!(tidy.join(), Ok(Ok(()))) {
            eprintln!("queues named {}* may be left behind", self.prefix);
        }
    }
}

async fn delete_queues(service: QueueServiceClient, prefix: String) -> Outcome {
    let pages: Vec<_> =
        service.list_queues().prefix(prefix.clone()).into_stream().try_collect().await?;
    // The endpoint is under test, so its filtering is not trusted with a delete.
    for queue in pages.iter().flat_map(|page| &page.queues).filter(|q| q.name.starts_with(&prefix))
    {
        service.queue_client(&queue.name).delete().await?;
    }
    Ok(())
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(result: azure_core::Result<T>, status: u16, code: &str) {
    let error = result.expect_err(code);
    let ErrorKind::HttpResponse { status: got, error_code } = error.kind() else {
        panic!("not an HTTP error: {error:?}")
    };
    assert_eq!((u16::from(*got), error_code.as_deref()), (status, Some(code)));
}

pub(crate) async fn receive_one(queue: &QueueClient) -> azure_core::Result<Message> {
    let mut messages = queue.get_messages().await?.messages;
    assert_eq!(messages.len(), 1);
    Ok(messages.remove(0))
}

pub(crate) async fn visible_texts(queue: &QueueClient) -> azure_core::Result<Vec<String>> {
    let messages = queue.peek_messages().number_of_messages(32).await?.messages;
    Ok(messages.into_iter().map(|message| message.message_text).collect())
}

pub(crate) async fn count(queue: &QueueClient) -> azure_core::Result<usize> {
    Ok(queue.get_metadata().await?.approximate_messages_count)
}
