//! Azure's built-in data roles, and which operations each allows.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::azure::{Operation, ResourceName, ServiceKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    QueueSender,
    QueueReader,
    QueueProcessor,
    QueueContributor,
    QueueDelegator,
    BlobReader,
    BlobContributor,
    BlobOwner,
    BlobDelegator,
    TableReader,
    TableContributor,
}

use Role::{
    BlobContributor, BlobDelegator, BlobOwner, BlobReader, QueueContributor, QueueDelegator,
    QueueProcessor, QueueReader, QueueSender, TableContributor, TableReader,
};

impl Role {
    pub(super) const ALL: [Self; 11] = [
        QueueSender,
        QueueReader,
        QueueProcessor,
        QueueContributor,
        QueueDelegator,
        BlobReader,
        BlobContributor,
        BlobOwner,
        BlobDelegator,
        TableReader,
        TableContributor,
    ];

    /// Its name, its service, and its power: each has more than all the narrower ones together.
    fn row(self) -> (&'static str, ServiceKind, u8) {
        use ServiceKind::{Blob, Queue, Table};
        match self {
            QueueSender => ("Storage Queue Data Message Sender", Queue, 1),
            QueueReader => ("Storage Queue Data Reader", Queue, 2),
            QueueProcessor => ("Storage Queue Data Message Processor", Queue, 3),
            QueueContributor => ("Storage Queue Data Contributor", Queue, 8),
            QueueDelegator => ("Storage Queue Delegator", Queue, 1),
            BlobReader => ("Storage Blob Data Reader", Blob, 2),
            BlobContributor => ("Storage Blob Data Contributor", Blob, 8),
            BlobOwner => ("Storage Blob Data Owner", Blob, 16),
            BlobDelegator => ("Storage Blob Delegator", Blob, 1),
            TableReader => ("Storage Table Data Reader", Table, 2),
            TableContributor => ("Storage Table Data Contributor", Table, 8),
        }
    }

    pub(super) fn service(self) -> ServiceKind {
        self.row().1
    }

    pub(super) fn power(self) -> u8 {
        self.row().2
    }

    /// The roles of which one is enough, the narrowest first.
    pub(super) fn allowing(service: ServiceKind, operation: Operation) -> &'static [Self] {
        use Operation as Op;
        match operation {
            Op::PutMessage => &[QueueSender, QueueContributor],
            Op::ListQueues | Op::GetQueueMetadata => &[QueueReader, QueueContributor],
            Op::PeekMessages => &[QueueReader, QueueProcessor, QueueContributor],
            Op::GetMessages | Op::DeleteMessage => &[QueueProcessor, QueueContributor],
            Op::CreateQueue
            | Op::DeleteQueue
            | Op::SetQueueMetadata
            | Op::UpdateMessage
            | Op::ClearMessages => &[QueueContributor],
            Op::ListContainers
            | Op::GetContainerProperties
            | Op::GetContainerMetadata
            | Op::ListBlobs
            | Op::GetBlob
            | Op::GetBlobProperties
            | Op::GetBlobMetadata
            | Op::GetBlockList => &[BlobReader, BlobContributor, BlobOwner],
            Op::CreateContainer
            | Op::DeleteContainer
            | Op::SetContainerMetadata
            | Op::LeaseContainer
            | Op::PutBlob
            | Op::PutBlock
            | Op::PutBlockList
            | Op::CopyBlob
            | Op::AbortCopyBlob
            | Op::DeleteBlob
            | Op::SetBlobProperties
            | Op::SetBlobMetadata
            | Op::LeaseBlob => &[BlobContributor, BlobOwner],
            Op::GetContainerAcl | Op::SetContainerAcl | Op::GetBlobTags | Op::SetBlobTags => {
                &[BlobOwner]
            }
            Op::QueryTables | Op::QueryEntities | Op::GetEntity => &[TableReader, TableContributor],
            Op::CreateTable
            | Op::DeleteTable
            | Op::InsertEntity
            | Op::UpdateEntity
            | Op::MergeEntity
            | Op::InsertOrReplaceEntity
            | Op::InsertOrMergeEntity
            | Op::DeleteEntity
            | Op::EntityGroupTransaction => &[TableContributor],
            Op::GetUserDelegationKey => match service {
                ServiceKind::Table => &[],
                ServiceKind::Queue => &[QueueDelegator],
                ServiceKind::Blob => &[BlobDelegator, BlobReader, BlobContributor, BlobOwner],
            },
            // A preflight request needs no credentials, and so never asks.
            Op::GetQueueAcl
            | Op::SetQueueAcl
            | Op::GetTableAcl
            | Op::SetTableAcl
            | Op::GetServiceProperties
            | Op::SetServiceProperties
            | Op::GetServiceStats
            | Op::GetAccountInfo
            | Op::Preflight => &[],
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.row().0)
    }
}

/// Takes `queue-sender` for `Storage Queue Data Message Sender`, which spares a shell's quotes.
impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let gist = |name: &str| {
            let letters: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
            let fillers = ["storage", "data", "message"];
            fillers.iter().fold(letters.to_lowercase(), |rest, word| rest.replace(word, ""))
        };
        Self::ALL.into_iter().find(|role| gist(role.row().0) == gist(text)).ok_or_else(|| {
            let all = Self::ALL.iter().join(", ");
            format!(
                "{:?} is not a data role of Queue, Blob or Table; those are {all}",
                format!("{text:.80}")
            )
        })
    }
}

/// A role on one queue, container or table, or on the whole account. It is written `ROLE[:NAME]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Assignment {
    pub(super) role: Role,
    pub(super) scope: Option<ResourceName>,
}

impl Assignment {
    /// `resource` is `None` for an operation on the account.
    pub(super) fn allows(&self, roles: &[Role], resource: Option<&str>) -> bool {
        roles.contains(&self.role) && self.scope.as_deref().is_none_or(|own| Some(own) == resource)
    }
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, scope) =
            text.split_once(':').map_or((text, None), |(role, on)| (role, Some(on)));
        let role: Role = role.parse()?;
        let name = |name: &str| ResourceName::of(role.service(), name.trim());
        Ok(Self { role, scope: scope.map(name).transpose().map_err(|why| why.to_string())? })
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.role.fmt(out)?;
        self.scope.iter().try_for_each(|scope| write!(out, ":{}", &**scope))
    }
}

impl TryFrom<String> for Assignment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Assignment> for String {
    fn from(assignment: Assignment) -> Self {
        assignment.to_string()
    }
}
