//! The state that a sequence of records adds up to.

use std::{collections::BTreeMap, sync::Arc};

use super::Holdings;
use crate::{
    accounts::{Account, AccountState, Commons, Skew},
    auth::{Credentials, Key},
    azure::{Metadata, Timestamp},
    blobs::{
        BlobService,
        model::Change as BlobChange,
        store::{BlobStore, BlobsImage},
    },
    disk::{Draft, Record, policy_record::load_policies, record::StoredSettings},
    queues::{
        QueueService,
        model::Change,
        store::{QueueStore, QueuesImage},
    },
    tables::{
        TableService,
        store::{TableStore, TablesImage},
    },
};

/// The services whose data has been imported from Azurite, which each snapshot must say again.
#[derive(Clone, Copy, Default)]
pub(super) struct Imported {
    pub(super) blobs: bool,
    pub(super) tables: bool,
}

impl Imported {
    pub(super) fn copy_into(self, draft: &mut Draft<'_>) {
        if self.blobs {
            draft.push(&Record::AzuriteBlobsImported);
        }
        if self.tables {
            draft.push(&Record::AzuriteTablesImported);
        }
    }
}

#[derive(Default)]
pub(crate) struct Image {
    accounts: BTreeMap<String, AccountState>,
    pub(super) queues: QueuesImage,
    pub(super) blobs: BlobsImage,
    pub(super) tables: TablesImage,
    pub(super) imported: Imported,
    /// The last time that was recorded.
    pub(super) time: Option<(Timestamp, Skew)>,
}

impl Image {
    /// Applies a record, or returns `None` for one that this program cannot have written.
    pub(super) fn apply(&mut self, record: Record<'_>) -> Option<()> {
        let Self { queues, blobs, tables, .. } = self;
        match record {
            // These are about the files themselves.
            Record::End | Record::Synced { .. } | Record::Follows { .. } => {}
            Record::Clock { time, skew } => {
                self.time = Some((Timestamp::from_ticks(time), Skew(skew)));
            }
            Record::Put(message) => queues.put(message)?,
            Record::Lease { queue, seq, lease, text } => queues.lease(queue, seq, lease, text),
            Record::Note { queue, seq, original, attempts, reason } => {
                queues.note(queue, seq, original, attempts, reason)?;
            }
            Record::Delete { queue, seq } => queues.change(queue, Change::Delete { seq }),
            Record::Clear { queue } => queues.change(queue, Change::Clear),
            Record::Metadata { queue, pairs } => {
                queues.change(queue, Change::Metadata(Metadata::from_stored(pairs)));
            }
            Record::Policies { queue, policies } => {
                queues.change(queue, Change::Policies(load_policies(policies)));
            }
            Record::Queue(queue) => queues.create(queue)?,
            Record::QueueDeleted { queue } => queues.roster.remove(queue),
            Record::QueuePublish { account, queues, replace } => {
                self.publish(account, queues, replace.map(Into::into));
            }
            Record::Publish { account, staged, replace } => self.publish(account, staged, replace),
            Record::QueueSettings { account, settings } => {
                self.account(account).settings = StoredSettings::from(settings).into();
            }
            Record::Settings { account, settings } => {
                self.account(account).settings = settings.into();
            }
            Record::Account { account, keys } => {
                self.account(account).keys =
                    keys.iter().map(|key| Key::from_stored(key).ok()).collect::<Option<_>>()?;
            }
            Record::AccountRemoved { account } => {
                self.empty(account);
                self.accounts.remove(account);
            }
            Record::Container(container) => blobs.create(container)?,
            Record::ContainerHead { container, head } => blobs.set_head(container, head),
            Record::ContainerDeleted { container } => blobs.roster.remove(container),
            Record::Blob { container, name, head, parts } => {
                blobs.put(container, name, *head, parts)?;
            }
            Record::BlobHead { container, name, head } => {
                blobs.set_blob_head(container, name, *head)?;
            }
            Record::BlobDeleted { container, name } => {
                blobs.change(container, BlobChange::Delete(name.parse().ok()?));
            }
            Record::Block { container, name, id, piece, time } => {
                blobs.put_block(container, name, id, piece, time)?;
            }
            Record::BlocksLapsed { container, name } => {
                blobs.change(container, BlobChange::Lapse(name.parse().ok()?));
            }
            Record::AzuriteBlobsImported => self.imported.blobs = true,
            Record::Table(table) => tables.create(table)?,
            Record::TablePolicies { table, policies } => tables.set_policies(table, policies),
            Record::TableDeleted { table } => tables.roster.remove(table),
            Record::Entities { table, changes } => tables.change(table, changes)?,
            Record::AzuriteTablesImported => self.imported.tables = true,
        }
        Some(())
    }

    fn empty(&mut self, account: &str) {
        self.queues.roster.take(account);
        self.blobs.roster.take(account);
        self.tables.roster.take(account);
    }

    fn publish(&mut self, account: &str, staged: Vec<u64>, replace: Option<StoredSettings>) {
        if let Some(settings) = replace {
            self.empty(account);
            self.account(account).settings = settings.into();
        }
        for id in staged {
            self.queues.roster.publish(id);
            self.blobs.roster.publish(id);
            self.tables.roster.publish(id);
        }
    }

    pub(super) fn account(&mut self, name: &str) -> &mut AccountState {
        self.accounts.entry(name.into()).or_default()
    }

    /// Brings the accounts to life, together with the `configured` ones that have no data yet.
    pub(super) fn into_holdings(
        mut self,
        commons: &Arc<Commons>,
        configured: &[Credentials],
    ) -> Vec<Holdings> {
        let (mut queues, mut containers, mut tables) =
            (self.queues.roster, self.blobs.roster, self.tables.roster);
        commons.reserve_ids(
            queues.first_free_id.max(containers.first_free_id).max(tables.first_free_id),
        );
        let with_data = queues.accounts().chain(containers.accounts()).chain(tables.accounts());
        for name in with_data.chain(configured.iter().map(|account| &account.name)) {
            self.accounts.entry(name.clone()).or_default();
        }
        let restore = |(name, state): (String, _)| {
            let configured = configured.iter().find(|account| account.name == name);
            let account = Arc::new(Account::new(commons, &name, configured, state));
            Holdings {
                queues: QueueService::new(QueueStore::new(account.clone(), queues.take(&name))),
                blobs: BlobService {
                    store: BlobStore::new(account.clone(), containers.take(&name)),
                },
                tables: TableService {
                    store: TableStore::new(account.clone(), tables.take(&name)),
                },
                account,
            }
        };
        self.accounts.into_iter().map(restore).collect()
    }
}
