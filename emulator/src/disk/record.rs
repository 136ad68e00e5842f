//! The records of the data files. postcard is positional, so these types are apart from those in
//! memory, and may change only by a variant added at the end.

use std::{borrow::Cow, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{
    blob_record::{
        ContainerId, StoredBlobHead, StoredContainer, StoredContainerHead, StoredPart, StoredPiece,
    },
    frame,
    policy_record::StoredPolicy,
    table_record::{StoredChange, StoredDeed, StoredTable, TableId},
};
use crate::azure::{CorsRule, Logging, MetricsSettings, ServiceProperties};

/// Stands for a queue in records. A queue made again under the same name gets a new one.
pub(crate) type QueueId = u64;

#[derive(Serialize, Deserialize)]
pub(crate) enum Record<'a> {
    /// The last record of a snapshot.
    End,
    Put(StoredMessage<'a>),
    Lease {
        queue: QueueId,
        seq: u64,
        lease: StoredLease,
        text: Option<&'a str>,
    },
    Delete {
        queue: QueueId,
        seq: u64,
    },
    Clear {
        queue: QueueId,
    },
    Metadata {
        queue: QueueId,
        pairs: Vec<(String, String)>,
    },
    Policies {
        queue: QueueId,
        policies: Vec<StoredPolicy>,
    },
    /// A new, empty queue.
    Queue(StoredQueue<'a>),
    QueueDeleted {
        queue: QueueId,
    },
    /// `Publish` and `Settings` as format 1 has them; read, but no longer written.
    QueuePublish {
        account: &'a str,
        queues: Vec<QueueId>,
        replace: Option<QueueSettings>,
    },
    QueueSettings {
        account: &'a str,
        settings: QueueSettings,
    },
    /// An account that was made at run time.
    Account {
        account: &'a str,
        keys: Vec<&'a str>,
    },
    AccountRemoved {
        account: &'a str,
    },
    /// This many bytes of the journal that holds it are on the disk, and all earlier journals.
    Synced {
        length: u64,
    },
    /// The first record of a journal whose predecessor, of this length, may not be on the disk yet.
    Follows {
        length: u64,
    },
    /// The time on the server's timeline, and how far the wall clock is ahead of that.
    Clock {
        time: i64,
        skew: i64,
    },
    /// Brings staged queues, containers and tables into being at once, and with `replace` drops all else
    /// that the account holds.
    Publish {
        account: &'a str,
        staged: Vec<u64>,
        replace: Option<StoredSettings>,
    },
    Settings {
        account: &'a str,
        settings: StoredSettings,
    },
    /// A new, empty container.
    Container(StoredContainer<'a>),
    ContainerHead {
        container: ContainerId,
        head: StoredContainerHead,
    },
    ContainerDeleted {
        container: ContainerId,
    },
    /// A blob with new content. Its uncommitted blocks go.
    Blob {
        container: ContainerId,
        name: &'a str,
        head: Box<StoredBlobHead<'a>>,
        parts: Vec<StoredPart<'a>>,
    },
    BlobHead {
        container: ContainerId,
        name: &'a str,
        head: Box<StoredBlobHead<'a>>,
    },
    BlobDeleted {
        container: ContainerId,
        name: &'a str,
    },
    /// An uncommitted block.
    Block {
        container: ContainerId,
        name: &'a str,
        id: &'a str,
        piece: StoredPiece,
        time: i64,
    },
    BlocksLapsed {
        container: ContainerId,
        name: &'a str,
    },
    /// Keeps Azurite's blobs from being imported a second time.
    AzuriteBlobsImported,
    /// Why a message is poison. It follows that message's `Put`.
    Note {
        queue: QueueId,
        seq: u64,
        original: [u8; 16],
        attempts: u32,
        reason: &'a str,
    },
    /// A new, empty table.
    Table(StoredTable<'a>),
    TablePolicies {
        table: TableId,
        policies: Vec<StoredPolicy>,
    },
    TableDeleted {
        table: TableId,
    },
    /// All the changes of a transaction, so that no crash can keep only some.
    Entities {
        table: TableId,
        changes: Vec<StoredChange<'a>>,
    },
    /// Keeps Azurite's tables from being imported a second time.
    AzuriteTablesImported,
}

/// What a record does to the amount of live data, least welcome on a full disk last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    Frees,
    Keeps,
    Grows,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredMessage<'a> {
    pub(crate) queue: QueueId,
    pub(crate) seq: u64,
    pub(crate) id: [u8; 16],
    pub(crate) inserted_at: i64,
    pub(crate) expires_at: i64,
    pub(crate) lease: StoredLease,
    #[serde(borrow, deserialize_with = "long_text")]
    pub(crate) text: Cow<'a, str>,
}

/// Several times as quick as serde's own check.
fn long_text<'de, D: Deserializer<'de>>(stored: D) -> Result<Cow<'de, str>, D::Error> {
    let text = simdutf8::basic::from_utf8(Deserialize::deserialize(stored)?);
    text.map(Cow::Borrowed).map_err(de::Error::custom)
}

impl StoredMessage<'_> {
    pub(super) fn into_owned(self) -> StoredMessage<'static> {
        StoredMessage { text: self.text.into_owned().into(), ..self }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredQueue<'a> {
    pub(crate) id: QueueId,
    pub(crate) account: &'a str,
    pub(crate) name: &'a str,
    pub(crate) metadata: Vec<(String, String)>,
    pub(crate) policies: Vec<StoredPolicy>,
    /// Whether it counts only once a `Publish` names it.
    pub(crate) staged: bool,
}

/// Visible from, nonce, dequeue count.
pub(crate) type StoredLease = (i64, u32, u32);
/// Enabled, include APIs, retention days.
type StoredMetrics = (bool, bool, Option<u16>);
/// Origins, methods, allowed headers, exposed headers, maximum age.
type StoredCorsRule = (String, String, String, String, u32);

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredSettings {
    pub(crate) clock_offset: Duration,
    /// For each service whose properties were set: those, and such versions as it has: the default
    /// for requests, which is a date, and that of its logs unless it is 1.0.
    pub(crate) properties: Vec<(StoredService, StoredProperties, Vec<String>)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum StoredService {
    Queue,
    Blob,
    Table,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct QueueSettings {
    clock_offset: Duration,
    properties: Option<StoredProperties>,
}

impl From<QueueSettings> for StoredSettings {
    fn from(QueueSettings { clock_offset, properties }: QueueSettings) -> Self {
        let properties = properties.map(|set| (StoredService::Queue, set, Vec::new()));
        Self { clock_offset, properties: properties.into_iter().collect() }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredProperties {
    /// Read, write, delete, retention days.
    logging: (bool, bool, bool, Option<u16>),
    hour_and_minute: [StoredMetrics; 2],
    cors: Vec<StoredCorsRule>,
}

impl Record<'_> {
    /// The first byte of a [`Self::Put`].
    pub(super) const PUT_TAG: u8 = 1;

    pub(super) fn weight(&self) -> Weight {
        match self {
            Self::Entities { changes, .. } if changes.iter().all(|change| matches!(change.deed, StoredDeed::Delete)) => Weight::Frees,
            Self::Put(_)
            | Self::Table(_) | Self::Entities { .. }
            | Self::Note { .. }
            | Self::Lease { text: Some(_), .. }
            | Self::Queue(_)
            | Self::Container(_)
            | Self::Blob { .. }
            | Self::Block { .. } => Weight::Grows,
            Self::Lease { text: None, .. }
            | Self::Metadata { .. }
            | Self::Policies { .. }
            | Self::Settings { .. }
            | Self::QueueSettings { .. }
            | Self::ContainerHead { .. } | Self::TablePolicies { .. }
            | Self::BlobHead { .. }
            | Self::Account { .. } => Weight::Keeps,
            Self::Delete { .. }
            | Self::Clear { .. }
            | Self::QueueDeleted { .. }
            | Self::Publish { .. }
            | Self::QueuePublish { .. }
            | Self::ContainerDeleted { .. }
            | Self::BlobDeleted { .. }
            | Self::BlocksLapsed { .. }
            | Self::AzuriteBlobsImported | Self::TableDeleted { .. } | Self::AzuriteTablesImported
            | Self::AccountRemoved { .. }
            // These only ride along.
            | Self::End
            | Self::Synced { .. }
            | Self::Follows { .. }
            | Self::Clock { .. } => Weight::Frees,
        }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        frame::append(out, |out| {
            postcard::to_io(self, out).expect("writing to memory cannot fail");
        });
    }
}

impl From<ServiceProperties> for StoredProperties {
    fn from(all: ServiceProperties) -> Self {
        let rule = |rule: CorsRule| {
            let CorsRule { allowed_origins: origins, allowed_methods: methods, .. } = rule;
            (origins, methods, rule.allowed_headers, rule.exposed_headers, rule.max_age_in_seconds)
        };
        let Logging { read, write, delete, retention_days, .. } = all.logging;
        Self {
            logging: (read, write, delete, retention_days),
            hour_and_minute: [all.hour_metrics, all.minute_metrics]
                .map(|metrics| (metrics.enabled, metrics.include_apis, metrics.retention_days)),
            cors: all.cors.into_iter().map(rule).collect(),
        }
    }
}

impl From<StoredProperties> for ServiceProperties {
    fn from(all: StoredProperties) -> Self {
        let metrics = |(enabled, include_apis, retention_days)| MetricsSettings {
            enabled,
            include_apis,
            retention_days,
        };
        let rule = |rule: StoredCorsRule| CorsRule {
            allowed_origins: rule.0,
            allowed_methods: rule.1,
            allowed_headers: rule.2,
            exposed_headers: rule.3,
            max_age_in_seconds: rule.4,
        };
        let (read, write, delete, retention_days) = all.logging;
        let [hour_metrics, minute_metrics] = all.hour_and_minute.map(metrics);
        let logging = Logging { read, write, delete, retention_days, ..Logging::default() };
        Self {
            logging,
            hour_metrics,
            minute_metrics,
            cors: all.cors.into_iter().map(rule).collect(),
            default_service_version: None,
        }
    }
}
