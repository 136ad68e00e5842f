//! Azure's names for its operations.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ServiceKind;

/// An operation of the Azure Queue, Blob or Table REST API, under Azure's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are Azure's")]
pub enum Operation {
    ListQueues,
    GetServiceProperties,
    SetServiceProperties,
    GetServiceStats,
    GetUserDelegationKey,
    CreateQueue,
    DeleteQueue,
    GetQueueMetadata,
    SetQueueMetadata,
    GetQueueAcl,
    SetQueueAcl,
    PutMessage,
    GetMessages,
    PeekMessages,
    UpdateMessage,
    DeleteMessage,
    ClearMessages,
    /// A browser's CORS preflight request.
    Preflight,
    ListContainers,
    GetAccountInfo,
    CreateContainer,
    DeleteContainer,
    GetContainerProperties,
    GetContainerMetadata,
    SetContainerMetadata,
    GetContainerAcl,
    SetContainerAcl,
    LeaseContainer,
    ListBlobs,
    PutBlob,
    GetBlob,
    DeleteBlob,
    GetBlobProperties,
    SetBlobProperties,
    GetBlobMetadata,
    SetBlobMetadata,
    GetBlobTags,
    SetBlobTags,
    LeaseBlob,
    CopyBlob,
    AbortCopyBlob,
    PutBlock,
    PutBlockList,
    GetBlockList,
    QueryTables,
    CreateTable,
    DeleteTable,
    GetTableAcl,
    SetTableAcl,
    QueryEntities,
    GetEntity,
    InsertEntity,
    UpdateEntity,
    MergeEntity,
    InsertOrReplaceEntity,
    InsertOrMergeEntity,
    DeleteEntity,
    EntityGroupTransaction,
}

impl Operation {
    /// `None` if every service has it.
    pub(crate) fn service(self) -> Option<ServiceKind> {
        match self {
            Self::GetServiceProperties
            | Self::SetServiceProperties
            | Self::GetServiceStats
            | Self::GetUserDelegationKey
            | Self::Preflight => None,
            Self::ListQueues
            | Self::CreateQueue
            | Self::DeleteQueue
            | Self::GetQueueMetadata
            | Self::SetQueueMetadata
            | Self::GetQueueAcl
            | Self::SetQueueAcl
            | Self::PutMessage
            | Self::GetMessages
            | Self::PeekMessages
            | Self::UpdateMessage
            | Self::DeleteMessage
            | Self::ClearMessages => Some(ServiceKind::Queue),
            Self::ListContainers
            | Self::GetAccountInfo
            | Self::CreateContainer
            | Self::DeleteContainer
            | Self::GetContainerProperties
            | Self::GetContainerMetadata
            | Self::SetContainerMetadata
            | Self::GetContainerAcl
            | Self::SetContainerAcl
            | Self::LeaseContainer
            | Self::ListBlobs
            | Self::PutBlob
            | Self::GetBlob
            | Self::DeleteBlob
            | Self::GetBlobProperties
            | Self::SetBlobProperties
            | Self::GetBlobMetadata
            | Self::SetBlobMetadata
            | Self::GetBlobTags
            | Self::SetBlobTags
            | Self::LeaseBlob
            | Self::CopyBlob
            | Self::AbortCopyBlob
            | Self::PutBlock
            | Self::PutBlockList
            | Self::GetBlockList => Some(ServiceKind::Blob),
            Self::QueryTables
            | Self::CreateTable
            | Self::DeleteTable
            | Self::GetTableAcl
            | Self::SetTableAcl
            | Self::QueryEntities
            | Self::GetEntity
            | Self::InsertEntity
            | Self::UpdateEntity
            | Self::MergeEntity
            | Self::InsertOrReplaceEntity
            | Self::InsertOrMergeEntity
            | Self::DeleteEntity
            | Self::EntityGroupTransaction => Some(ServiceKind::Table),
        }
    }

    /// Whether its URL names nothing within the account.
    pub(crate) fn is_on_account(self) -> bool {
        matches!(
            self,
            Self::ListQueues
                | Self::ListContainers
                | Self::QueryTables
                | Self::GetServiceProperties
                | Self::SetServiceProperties
                | Self::GetServiceStats
                | Self::GetUserDelegationKey
        )
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}
