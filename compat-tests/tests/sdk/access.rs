//! Credentials and stored access policies.

use azure_storage::StorageCredentials;
use azure_storage::shared_access_signature::SasToken;
use azure_storage::shared_access_signature::account_sas::{
    AccountSasPermissions, AccountSasResource, AccountSasResourceType, AccountSharedAccessSignature,
};
use azure_storage_queues::QueueStoredAccessPolicy;
use time::macros::datetime;
use time::{Duration, OffsetDateTime};

use crate::connect::Account;
use crate::target::{Outcome, Target, assert_refused, visible_texts};

fn policy(id: &str) -> QueueStoredAccessPolicy {
    QueueStoredAccessPolicy::new(
        id,
        datetime!(2024-02-29 12:30:15 UTC),
        datetime!(2099-01-01 0:00 UTC),
    )
}

#[tokio::test]
async fn policies_are_stored_replaced_and_cleared() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let summary = |policies: &[QueueStoredAccessPolicy]| -> Vec<_> {
        policies
            .iter()
            .map(|p| (p.id.clone(), p.start, p.expiry, p.to_permission_string()))
            .collect()
    };
    for policies in [
        vec![policy("reader").enable_read(), policy("worker").enable_all()],
        vec![policy("sender").enable_add()],
        vec![],
    ] {
        queue.set_acl(policies.clone()).await?;
        assert_eq!(summary(&queue.get_acl().await?.stored_access_policies), summary(&policies));
    }
    Ok(())
}

#[tokio::test]
async fn a_queue_holds_five_policies_with_short_ids() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let policies = |count| (0..count).map(|n| policy(&format!("p{n}")).enable_read()).collect();
    queue.set_acl(policies(5)).await?;
    assert_refused(queue.set_acl(policies(6)).await, 400, "InvalidXmlDocument");
    let long = vec![policy(&"x".repeat(65)).enable_read()];
    assert_refused(queue.set_acl(long).await, 400, "InvalidXmlDocument");
    assert_eq!(queue.get_acl().await?.stored_access_policies.len(), 5);
    Ok(())
}

#[tokio::test]
async fn a_wrong_key_is_refused() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let stranger = Account { key: "d3Jvbmcga2V5".to_owned(), ..target.account.clone() }.client();
    let put = stranger.queue_client(queue.queue_name()).put_message("x").await;
    assert_refused(put, 403, "AuthenticationFailed");
    assert!(visible_texts(&queue).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_request_without_credentials_is_challenged() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let nobody = target.account.client_with(StorageCredentials::anonymous());
    let peek = nobody.queue_client(queue.queue_name()).peek_messages().await;
    assert_refused(peek, 401, "NoAuthenticationInformation");
    Ok(())
}

#[tokio::test]
async fn an_account_sas_grants_only_what_it_names() -> Outcome {
    let target = Target::new();
    let queue = target.queue(&[]).await?;
    let sender = |service, hours| -> azure_core::Result<_> {
        let sas = AccountSharedAccessSignature::new(
            target.account.name.clone(),
            target.account.key.clone().into(),
            service,
            AccountSasResourceType::Object,
            OffsetDateTime::now_utc() + Duration::hours(hours),
            AccountSasPermissions { add: true, ..Default::default() },
        );
        let credentials = StorageCredentials::sas_token(sas.token()?)?;
        Ok(target.account.client_with(credentials).queue_client(queue.queue_name()))
    };
    let good = sender(AccountSasResource::Queue, 1)?;
    good.put_message("allowed").await?;
    assert_refused(good.get_messages().await, 403, "AuthorizationPermissionMismatch");
    assert_refused(good.get_metadata().await, 403, "AuthorizationResourceTypeMismatch");
    let for_blobs = sender(AccountSasResource::Blob, 1)?;
    assert_refused(for_blobs.put_message("x").await, 403, "AuthorizationServiceMismatch");
    let expired = sender(AccountSasResource::Queue, -1)?;
    assert_refused(expired.put_message("x").await, 403, "AuthenticationFailed");
    assert_eq!(visible_texts(&queue).await?, ["allowed"]);
    Ok(())
}
