//! An account with the data of each service, and the changes that span them all.
//!
//! New data is built and recorded on the side, and one last record publishes it, so a reset or
//! an import is all or nothing.

use std::{mem, sync::Arc, time::Duration};

use super::Seed;
use crate::{
    accounts::{
        Account, Refusal, Settings, StoredSize,
        findings::{Findings, Scope},
    },
    azure::Timestamp,
    blobs::{BlobService, model::Container},
    disk::{DiskError, Draft, Record, SLACK_BYTES},
    queues::{QueueService, store::SpareQueues},
    service::shelf::Spare,
    tables::{TableService, model::Table},
};

pub(crate) struct Holdings {
    pub(crate) account: Arc<Account>,
    pub(crate) queues: QueueService,
    pub(crate) blobs: BlobService,
    pub(crate) tables: TableService,
}

/// What becomes of an account's clock when its data is replaced.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClockOffset {
    Kept,
    Dropped,
}

/// Data that is recorded, and that no request can see yet.
struct Staged<'a> {
    ids: Vec<u64>,
    queues: SpareQueues<'a>,
    containers: Spare<'a, Container>,
    tables: Spare<'a, Table>,
}

#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Beside,
    Instead,
}

impl Holdings {
    pub(super) fn is_empty(&self) -> bool {
        self.queues.store.is_empty()
            && self.blobs.store.shelf.is_empty()
            && self.tables.store.shelf.is_empty()
    }

    fn footprint(&self) -> usize {
        self.queues.store.footprint() + self.blobs.store.footprint() + self.tables.store.footprint()
    }

    pub(super) fn stored_size(&self) -> StoredSize {
        self.account.stored_size() + self.stored_data()
    }

    fn stored_data(&self) -> StoredSize {
        self.queues.store.stored_size()
            + self.blobs.store.stored_size()
            + self.tables.store.stored_size()
    }

    /// Creates what the seed has and the account lacks. It is for one that takes no requests yet.
    pub(super) fn add_missing(&self, seed: &Seed) -> Result<(), Refusal> {
        fn those<T: Clone>(seeds: &[T], is_there: impl Fn(&T) -> bool) -> Vec<T> {
            seeds.iter().filter(|seed| !is_there(seed)).cloned().collect()
        }
        let account = &self.account;
        let missing = Seed {
            queues: those(&seed.queues, |queue| self.queues.store.has(&queue.name)),
            containers: those(&seed.containers, |each| self.blobs.store.shelf.has(&each.name)),
            tables: those(&seed.tables, |table| self.tables.store.shelf.has(&table.name)),
            ..Seed::default()
        };
        if missing.services().next().is_some() {
            let staged = self.stage(missing, account.now(), Arrival::Beside)?;
            self.bring_in(staged, Arrival::Beside, |staged| {
                account.commons.record([Record::Publish {
                    account: account.name(),
                    staged,
                    replace: None,
                }])
            })?;
        }
        seed.properties
            .iter()
            .try_for_each(|(&service, seeded)| account.offer_properties(service, seeded))
    }

    pub(super) fn replace(&self, mut seed: Seed, offset: ClockOffset) -> Result<(), Refusal> {
        let account = &self.account;
        let kept = |old| if offset == ClockOffset::Kept { old } else { Duration::ZERO };
        let properties = mem::take(&mut seed.properties);
        let now = account.commons.timeline.now() + kept(account.clock_offset());
        self.bring_in(self.stage(seed, now, Arrival::Instead)?, Arrival::Instead, |staged| {
            let mut state = account.write()?;
            let settings = Settings { clock_offset: kept(state.settings.clock_offset), properties };
            let replace = Some((&settings).into());
            account.commons.record([Record::Publish {
                account: account.name(),
                staged,
                replace,
            }])?;
            state.settings = settings;
            Ok(())
        })
    }

    pub(super) fn remove(&self) -> Result<(), Refusal> {
        let nothing = Staged {
            ids: Vec::new(),
            queues: self.queues.store.spare(None),
            containers: self.blobs.store.shelf.spare(Vec::new()),
            tables: self.tables.store.shelf.spare(Vec::new()),
        };
        self.bring_in(nothing, Arrival::Instead, |_| {
            let (account, mut state) = (&self.account, self.account.write()?);
            account.commons.record([Record::AccountRemoved { account: account.name() }])?;
            state.removed = true;
            Ok(())
        })
    }

    fn stage(&self, seed: Seed, now: Timestamp, arrival: Arrival) -> Result<Staged<'_>, Refusal> {
        let (commons, replaces) = (&self.account.commons, arrival == Arrival::Instead);
        let (queue_store, blob_store, table_store) =
            (&self.queues.store, &self.blobs.store, &self.tables.store);
        self.account.check_exists()?;
        let freed = if replaces { self.footprint() } else { 0 };
        let queues = queue_store.stage(seed.queues, now);
        let containers = blob_store.stage(seed.containers, freed)?;
        let tables = table_store.stage(seed.tables);
        let content = blob_store.in_memory(containers.content_bytes());
        let footprint = queues.footprint() + containers.footprint() + tables.footprint() + content;
        commons.memory.check_room_beside(footprint.saturating_sub(freed), content)?;
        let new = queues.stored_size() + containers.stored_size() + tables.stored_size();
        // A reset to a small seed is the way out of a full disk, so it may use what is kept free.
        let is_slight = new.bytes <= if replaces { SLACK_BYTES / 2 } else { 0 };
        if let Some(journal) = commons.journal.as_ref().filter(|_| !is_slight) {
            // What is replaced stays on the disk until a snapshot of the new data fits beside it.
            let leaves_much = replaces && self.stored_data().bytes > new.bytes / 8;
            journal
                .check_room(new.bytes + if leaves_much { new.bytes } else { new.bytes_to_drain })?;
        }
        queue_store.record_staged(&queues)?;
        blob_store.record_staged(&containers)?;
        table_store.record_staged(&tables)?;
        Ok(Staged {
            ids: queues.ids().into_iter().chain(containers.ids()).chain(tables.ids()).collect(),
            queues: queue_store.spare(Some(queues)),
            containers: blob_store.shelf.spare(containers.0),
            tables: table_store.shelf.spare(tables.0),
        })
    }

    /// Keeps all requests away while `publish` records the ids and the data changes places.
    fn bring_in(
        &self,
        mut staged: Staged<'_>,
        arrival: Arrival,
        publish: impl FnOnce(Vec<u64>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let (mut queues, mut containers, mut tables) = (
            self.queues.store.hold(),
            self.blobs.store.shelf.lock(),
            self.tables.store.shelf.lock(),
        );
        publish(mem::take(&mut staged.ids))?;
        if arrival == Arrival::Instead {
            queues.swap(&mut staged.queues);
            containers.swap(&mut staged.containers);
            tables.swap(&mut staged.tables);
        } else {
            queues.add(&mut staged.queues);
            containers.add(&mut staged.containers);
            tables.add(&mut staged.tables);
        }
        Ok(())
    }

    /// `pause` is called with no lock held, and must write the draft out if it is full.
    pub(super) fn copy_into(
        &self,
        draft: &mut Draft<'_>,
        pause: &mut dyn FnMut(&mut Draft<'_>) -> Result<(), DiskError>,
    ) -> Result<(), DiskError> {
        self.account.copy_into(draft);
        self.queues.store.copy_into(draft, pause)?;
        self.blobs.store.copy_into(draft, pause)?;
        self.tables.store.copy_into(draft, pause)
    }

    /// Moves the account's clock. Queues catch up by themselves, at their next call.
    pub(crate) fn advance(&self, span: Duration) -> Result<(), Refusal> {
        let before = self.account.now();
        self.account.advance(span)?;
        self.account.faults.note_advance(before, span);
        self.blobs.store.lapse_blocks();
        Ok(())
    }

    /// Blocks while it looks at every queue.
    pub(crate) fn findings(&self) -> Findings {
        let mut findings = self.own_findings(Scope::Present);
        self.account.commons.fault_plan.report_unused(&mut findings);
        findings
    }

    /// Without those about the fault rules that all accounts share.
    pub(super) fn own_findings(&self, scope: Scope) -> Findings {
        self.queues.store.review();
        let mut findings = self.queues.store.watch.findings(scope);
        self.account.faults.report_unused(&mut findings);
        findings
    }

    pub(crate) fn forget_findings(&self) {
        self.queues.store.watch.forget_findings();
        self.account.faults.excuse_unused();
    }

    /// Frees what has expired.
    pub(super) async fn sweep(&self) {
        self.queues.store.sweep().await;
        self.blobs.store.lapse_blocks();
    }
}
