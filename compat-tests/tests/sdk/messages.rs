//! The life of a message: put, peek, get, update, delete and clear.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use azure_storage_queues::PopReceipt;
use compat_tests::PATIENCE;
use futures_util::future::try_join_all;
use uuid::Uuid;

use crate::target::{Outcome, Target, assert_refused, count, receive_one, visible_texts};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_hours(1);
const WEEK: Duration = Duration::from_hours(7 * 24);
const MAX_TEXT: usize = 64 * 1024;

#[tokio::test]
async fn a_message_is_put_peeked_received_and_deleted() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let sent = queue.put_message("hello").await?.queue_message;
    assert_eq!(sent.expiration_time - sent.insertion_time, WEEK);
    assert_eq!(sent.time_next_visible, sent.insertion_time);
    assert_eq!(Uuid::parse_str(&sent.message_id).expect("a GUID").to_string(), sent.message_id);

    let peeked = queue.peek_messages().await?.messages.remove(0);
    assert_eq!((&peeked.message_id, peeked.dequeue_count), (&sent.message_id, 0));

    let got = receive_one(&queue).await?;
    assert_eq!((&got.message_id, &*got.message_text), (&sent.message_id, "hello"));
    assert_eq!((got.dequeue_count, got.insertion_time), (1, sent.insertion_time));
    assert!((30..60).contains(&(got.time_next_visible - got.insertion_time).whole_seconds()));
    assert!(queue.get_messages().await?.messages.is_empty());
    assert_eq!(count(&queue).await?, 1, "a hidden message still counts");

    queue.pop_receipt_client(got).delete().await?;
    assert_eq!(count(&queue).await?, 0);
    Ok(())
}

#[tokio::test]
async fn batches_come_in_order_of_arrival() -> Outcome {
    let target = Target::new();
    let texts: Vec<_> = (0..35).map(|n| n.to_string()).collect();
    let queue = target.queue(&texts.iter().map(String::as_str).collect::<Vec<_>>()).await?;
    assert_eq!(queue.peek_messages().await?.messages.len(), 1);
    assert_eq!(visible_texts(&queue).await?, texts[..32]);
    for expected in texts.chunks(32) {
        let batch = queue.get_messages().number_of_messages(32).await?.messages;
        assert_eq!(batch.into_iter().map(|m| m.message_text).collect::<Vec<_>>(), expected);
    }
    Ok(())
}

#[tokio::test]
async fn competing_consumers_never_share_a_message() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["job"; 24]).await?;
    let consumers = (0..8).map(|_| queue.get_messages().number_of_messages(3).into_future());
    let batches = try_join_all(consumers).await?;
    let ids: HashSet<_> = batches.iter().flat_map(|b| &b.messages).map(|m| &m.message_id).collect();
    assert_eq!(ids.len(), 24);
    Ok(())
}

#[tokio::test]
async fn text_comes_back_as_it_was_sent() -> Outcome {
    let target = Target::new();
    let texts = ["", "<a b=\"c\">&amp; 'd' ]]></a>", "žluť 队列 🦀", "a\tb\nc  d", "007", "aGk="];
    let queue = target.queue(&texts).await?;
    assert_eq!(visible_texts(&queue).await?, texts);
    Ok(())
}

#[tokio::test]
async fn the_size_limit_counts_bytes_of_unescaped_text() -> Outcome {
    let target = Target::new();
    let largest = format!("&<é{}", "x".repeat(MAX_TEXT - 4));
    let queue = target.queue(&[&largest]).await?;
    let got = receive_one(&queue).await?;
    assert_eq!(got.message_text, largest);

    let too_large = format!("{largest}x");
    assert_refused(queue.put_message(&too_large).await, 413, "RequestBodyTooLarge");
    let update = queue.pop_receipt_client(got).update(too_large, HOUR).await;
    assert_refused(update, 413, "RequestBodyTooLarge");
    Ok(())
}

#[tokio::test]
async fn text_that_xml_forbids_is_refused() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    assert_refused(queue.put_message("a\u{1}b").await, 400, "InvalidXmlDocument");
    assert_eq!(count(&queue).await?, 0);
    Ok(())
}

#[tokio::test]
async fn a_delayed_message_is_hidden_but_its_receipt_works() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let sent =
        queue.put_message("later").visibility_timeout(HOUR).ttl(2 * WEEK).await?.queue_message;
    assert_eq!(sent.time_next_visible - sent.insertion_time, HOUR);
    assert_eq!(sent.expiration_time - sent.insertion_time, 2 * WEEK);
    assert!(visible_texts(&queue).await?.is_empty());

    let message = queue.pop_receipt_client(PopReceipt::new(sent.message_id, sent.pop_receipt));
    message.update("now", Duration::ZERO).await?;
    assert_eq!(visible_texts(&queue).await?, ["now"]);
    Ok(())
}

#[tokio::test]
async fn an_update_changes_text_and_visibility_but_not_the_count() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["draft"]).await?;
    let first = receive_one(&queue).await?;
    let renewed = queue.pop_receipt_client(first.clone()).update("busy", HOUR).await?;
    assert!(renewed.time_next_visible >= first.insertion_time + HOUR);
    assert!(visible_texts(&queue).await?.is_empty());

    let receipt = PopReceipt::new(&first.message_id, renewed.pop_receipt);
    queue.pop_receipt_client(receipt).update("final", Duration::ZERO).await?;
    let second = receive_one(&queue).await?;
    assert_eq!((&*second.message_text, second.dequeue_count), ("final", 2));
    assert_eq!(second.message_id, first.message_id);
    Ok(())
}

#[tokio::test]
async fn a_replaced_receipt_finds_no_message() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["job"]).await?;
    let stale = queue.pop_receipt_client(receive_one(&queue).await?);
    stale.update("job", Duration::ZERO).await?;
    assert_refused(stale.update("job", HOUR).await, 404, "MessageNotFound");
    assert_refused(stale.delete().await, 404, "MessageNotFound");
    assert_eq!(count(&queue).await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_receipt_outlives_its_timeout_and_deletes_once() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["job"]).await?;
    let got = receive_one(&queue).await?;
    let lapsed = queue.pop_receipt_client(got.clone()).update("job", Duration::ZERO).await?;
    assert_eq!(visible_texts(&queue).await?, ["job"]);
    let message = queue.pop_receipt_client(PopReceipt::new(got.message_id, lapsed.pop_receipt));
    message.delete().await?;
    assert_refused(message.delete().await, 404, "MessageNotFound");
    Ok(())
}

#[tokio::test]
async fn a_receipt_needs_its_own_id_and_the_right_form() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["job"]).await?;
    let got = receive_one(&queue).await?;
    let delete =
        |id: &str, receipt: &str| queue.pop_receipt_client(PopReceipt::new(id, receipt)).delete();
    for id in [&Uuid::new_v4().to_string(), "no-guid"] {
        assert_refused(delete(id, &got.pop_receipt).await, 404, "MessageNotFound");
    }
    assert_refused(delete(&got.message_id, "garbled").await, 400, "InvalidQueryParameterValue");
    Ok(())
}

#[tokio::test]
async fn numbers_outside_their_range_are_refused() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["job"]).await?;
    let message = queue.pop_receipt_client(receive_one(&queue).await?);
    for result in [
        queue.get_messages().number_of_messages(0).await.map(drop),
        queue.get_messages().number_of_messages(33).await.map(drop),
        queue.peek_messages().number_of_messages(33).await.map(drop),
        queue.get_messages().visibility_timeout(Duration::ZERO).await.map(drop),
        queue.get_messages().visibility_timeout(WEEK + SECOND).await.map(drop),
        queue.put_message("x").ttl(2 * WEEK).visibility_timeout(WEEK + SECOND).await.map(drop),
        message.update("x", WEEK + SECOND).await.map(drop),
    ] {
        assert_refused(result, 400, "OutOfRangeQueryParameterValue");
    }
    let never_visible = queue.put_message("x").ttl(HOUR).visibility_timeout(HOUR).await;
    assert_refused(never_visible, 400, "InvalidQueryParameterValue");
    Ok(())
}

#[tokio::test]
async fn clear_removes_hidden_messages_too() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["taken", "waiting"]).await?;
    let taken = receive_one(&queue).await?;
    queue.clear_messages().await?;
    assert_eq!(count(&queue).await?, 0);
    assert_refused(queue.pop_receipt_client(taken).delete().await, 404, "MessageNotFound");
    Ok(())
}

/// The one test that waits: other endpoints have no clock to move.
#[tokio::test]
async fn real_time_ends_leases_and_messages() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&["returns"]).await?;
    queue.get_messages().visibility_timeout(SECOND).await?;
    queue.put_message("expires").ttl(SECOND).await?;
    let deadline = Instant::now() + PATIENCE;
    while visible_texts(&queue).await? != ["returns"] {
        assert!(Instant::now() < deadline, "the lease or the message never ended");
        tokio::time::sleep(SECOND / 10).await;
    }
    assert_eq!(receive_one(&queue).await?.dequeue_count, 2);
    Ok(())
}
