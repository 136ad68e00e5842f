//! Creating, deleting and listing queues, and their metadata.

use std::time::Duration;

use azure_core::prelude::{MaxResults, Metadata};
use azure_storage_queues::PopReceipt;
use futures_util::TryStreamExt;

use crate::target::{Outcome, Target, assert_refused, count};

fn metadata(pairs: &[(&str, &str)]) -> Metadata {
    let mut metadata = Metadata::new();
    for (name, value) in pairs {
        metadata.insert(*name, (*value).to_owned());
    }
    metadata
}

#[tokio::test]
async fn a_queue_exists_from_create_to_delete() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    assert_eq!(count(&queue).await?, 0);
    queue.delete().await?;
    assert_refused(queue.get_metadata().await, 404, "QueueNotFound");
    Ok(())
}

#[tokio::test]
async fn creating_again_needs_the_same_metadata_and_keeps_the_messages() -> Outcome {
    let target = Target::new();
    let queue = target.absent("twice");
    queue.create().metadata(metadata(&[("team", "red")])).await?;
    queue.put_message("kept").await?;
    queue.create().metadata(metadata(&[("team", "red")])).await?;
    let other = queue.create().metadata(metadata(&[("team", "blue")])).await;
    assert_refused(other, 409, "QueueAlreadyExists");
    assert_eq!(count(&queue).await?, 1);
    Ok(())
}

#[tokio::test]
async fn queue_names_follow_the_naming_rules() -> Outcome {
    let target = Target::new();
    for name in ["Upper", "under_score", "double--hyphen", "last-"] {
        assert_refused(target.absent(name).create().await, 400, "InvalidResourceName");
    }
    let longest = "x".repeat(63 - target.prefix.len());
    target.absent(&longest).create().await?;
    assert_refused(target.absent(&format!("{longest}x")).create().await, 400, "OutOfRangeInput");
    assert_refused(target.service.queue_client("ab").create().await, 400, "OutOfRangeInput");
    Ok(())
}

#[tokio::test]
async fn every_operation_on_a_missing_queue_says_so() -> Outcome {
    let target = Target::new();
    let sent = target.queue(&[]).await?.put_message("elsewhere").await?.queue_message;
    let queue = target.absent("missing");
    let message = queue.pop_receipt_client(PopReceipt::new(sent.message_id, sent.pop_receipt));
    for result in [
        queue.delete().await.map(drop),
        queue.get_metadata().await.map(drop),
        queue.set_metadata(Metadata::new()).await.map(drop),
        queue.get_acl().await.map(drop),
        queue.set_acl(Vec::new()).await.map(drop),
        queue.put_message("lost").await.map(drop),
        queue.get_messages().await.map(drop),
        queue.peek_messages().await.map(drop),
        queue.clear_messages().await.map(drop),
        message.update("lost", Duration::ZERO).await.map(drop),
        message.delete().await.map(drop),
    ] {
        assert_refused(result, 404, "QueueNotFound");
    }
    Ok(())
}

#[tokio::test]
async fn setting_metadata_replaces_all_of_it() -> Outcome {
    let target = Target::new();
    let queue = target.absent("labelled");
    queue.create().metadata(metadata(&[("old", "1")])).await?;
    queue.set_metadata(metadata(&[("note", "Two,  Words")])).await?;
    let read = queue.get_metadata().await?.metadata;
    assert_eq!((read.len(), read.get("note")), (1, Some("Two,  Words".into())));
    queue.set_metadata(Metadata::new()).await?;
    assert!(queue.get_metadata().await?.metadata.is_empty());
    Ok(())
}

#[tokio::test]
async fn metadata_names_must_be_identifiers() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    for name in ["with-hyphen", "9lives"] {
        let bad = metadata(&[(name, "x")]);
        assert_refused(queue.set_metadata(bad.clone()).await, 400, "InvalidMetadata");
        assert_refused(target.absent("new").create().metadata(bad).await, 400, "InvalidMetadata");
    }
    Ok(())
}

#[tokio::test]
async fn listing_is_sorted_filtered_and_paged() -> Outcome {
    let target = Target::new();
    for name in ["in-d", "in-a", "out", "in-e", "in-c", "in-b"] {
        target.absent(name).create().await?;
    }
    let prefix = format!("{}in-", target.prefix);
    let list = target.service.list_queues().prefix(prefix.clone());
    let pages: Vec<_> = list
        .max_results(MaxResults::try_from(2).expect("not zero"))
        .into_stream()
        .try_collect()
        .await?;
    let names: Vec<Vec<_>> = pages
        .iter()
        .map(|page| page.queues.iter().map(|queue| queue.name.replace(&prefix, "")).collect())
        .collect();
    assert_eq!(names, [vec!["a", "b"], vec!["c", "d"], vec!["e"]]);
    assert_eq!((&pages[0].prefix, pages[0].max_results), (&Some(prefix), Some(2)));
    Ok(())
}

#[tokio::test]
async fn an_empty_listing_is_one_page_that_names_the_endpoint() -> Outcome {
    let target = Target::new();
    let list = target.service.list_queues().prefix(target.prefix.clone());
    let pages: Vec<_> = list.into_stream().try_collect().await?;
    assert_eq!((pages.len(), pages[0].queues.len()), (1, 0));
    assert_eq!(pages[0].service_endpoint, format!("{}/", target.account.endpoint));
    Ok(())
}

#[tokio::test]
async fn listing_gives_metadata_only_on_request() -> Outcome {
    let target = Target::new();
    target.absent("labelled").create().metadata(metadata(&[("rule", "a<b & c")])).await?;
    for (include, expected) in [(true, Some("a<b & c")), (false, None)] {
        let list = target.service.list_queues().prefix(target.prefix.clone());
        let pages: Vec<_> = list.include_metadata(include).into_stream().try_collect().await?;
        assert_eq!(pages[0].queues[0].metadata.get("rule").map(String::as_str), expected);
    }
    Ok(())
}
