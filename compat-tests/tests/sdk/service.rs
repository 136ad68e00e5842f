//! Settings and statistics of the whole account.

use azure_storage_queues::{CorsRule, QueueServiceClient, QueueServiceProperties};
use serde_json::json;

use crate::target::{Outcome, Target, assert_refused};

async fn properties(service: &QueueServiceClient) -> azure_core::Result<QueueServiceProperties> {
    Ok(service.get_queue_service_properties().await?.queue_service_properties)
}

fn cors_rules(count: u64) -> Vec<CorsRule> {
    let rule = |n| CorsRule {
        allowed_origins: format!("https://app{n}.example"),
        allowed_methods: "GET,PUT".to_owned(),
        max_age_in_seconds: n,
        exposed_headers: "x-ms-request-id".to_owned(),
        allowed_headers: "content-type,x-ms-meta-*".to_owned(),
    };
    (1..=count).map(rule).collect()
}

/// One test, so that nothing else changes a borrowed account's settings at the same time.
#[tokio::test]
async fn properties_are_checked_and_stored() -> Outcome {
    let Some(target) = Target::account_wide() else { return Ok(()) };
    let service = &target.service;
    let original = properties(service).await?;

    let mut wanted = original.clone();
    wanted.logging.write = !original.logging.write;
    wanted.logging.retention_policy.enabled = true;
    wanted.logging.retention_policy.days = Some(365);
    wanted.minute_metrics.enabled = true;
    wanted.minute_metrics.include_apis = Some(true);
    wanted.cors.cors_rule = Some(cors_rules(5));
    let mut six_rules = wanted.clone();
    six_rules.cors.cors_rule = Some(cors_rules(6));
    let mut too_long = wanted.clone();
    too_long.logging.retention_policy.days = Some(366);

    // Judged only after the original settings are back.
    let set = service.set_queue_service_properties(wanted.clone()).await;
    let six_rules = service.set_queue_service_properties(six_rules).await;
    let too_long = service.set_queue_service_properties(too_long).await;
    let stored = properties(service).await;
    service.set_queue_service_properties(original.clone()).await?;

    set?;
    assert_refused(six_rules, 400, "InvalidXmlDocument");
    assert_refused(too_long, 400, "InvalidXmlDocument");
    assert_eq!(json!(stored?), json!(wanted));
    assert_eq!(json!(properties(service).await?), json!(original));
    Ok(())
}

/// An Azure account needs read-access geo-redundancy for this.
#[tokio::test]
async fn statistics_come_from_the_secondary_only() -> Outcome {
    let target = Target::new();
    let stats = target.account.secondary().client().get_queue_service_stats().await?;
    // The SDK does not export the type of the status.
    assert_eq!((&*format!("{:?}", stats.status), stats.last_sync_time.is_some()), ("Live", true));
    let on_primary = target.service.get_queue_service_stats().await;
    assert_refused(on_primary, 400, "InvalidQueryParameterValue");
    Ok(())
}
