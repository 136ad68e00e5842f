//! Many tables at once: built and recorded on the side, then brought in under one short lock.

use itertools::Itertools;

use super::{TableStore, records};
use crate::{
    accounts::{Refusal, StoredSize},
    disk::{Room, table_record::TableId},
    service::shelf::Numbered,
    tables::{model::Table, seed::SeedTable},
};

/// Few enough that the largest entities keep a write short.
const RECORDS_AT_ONCE: usize = 16;

/// Tables that no request can see yet.
pub(crate) struct StagedTables(pub(crate) Numbered<Table>);

impl StagedTables {
    pub(crate) fn footprint(&self) -> usize {
        self.0.iter().map(|(.., table)| table.footprint()).sum()
    }

    pub(crate) fn stored_size(&self) -> StoredSize {
        records::stored_size(self.footprint())
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = TableId> {
        self.0.iter().map(|(id, ..)| *id)
    }
}

impl TableStore {
    pub(crate) fn stage(&self, seeds: Vec<SeedTable>) -> StagedTables {
        let build = |seed: SeedTable| {
            let (name, table) = seed.into_table(self.fresh_timestamp());
            (self.account.commons.new_id(), name, table)
        };
        StagedTables(seeds.into_iter().map(build).collect())
    }

    /// These records count for nothing until a `Publish` names their tables.
    pub(crate) fn record_staged(&self, staged: &StagedTables) -> Result<(), Refusal> {
        let (account, commons) = (self.account.name(), &self.account.commons);
        let tables = staged.0.iter().filter(|_| commons.journal.is_some());
        let all =
            tables.flat_map(|(id, name, table)| records::whole(*id, account, name, table, true));
        all.chunks(RECORDS_AT_ONCE)
            .into_iter()
            .try_for_each(|some| commons.record_in(some, Room::Granted))
    }
}
