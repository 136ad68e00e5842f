//! Many containers at once: built and recorded on the side, then brought in under one short lock.

use super::{BlobStore, records};
use crate::{
    accounts::{Refusal, StoredSize, content::Batch},
    blobs::{model::Container, seed::SeedContainer},
    disk::{Room, blob_record::ContainerId},
    service::shelf::Numbered,
};

/// Containers that no request can see yet. Their content is stored, and counted, already.
pub(crate) struct StagedContainers(pub(crate) Numbered<Container>);

impl StagedContainers {
    /// Without content.
    pub(crate) fn footprint(&self) -> usize {
        self.0.iter().map(|(.., container)| container.footprint()).sum()
    }

    pub(crate) fn content_bytes(&self) -> u64 {
        self.0.iter().map(|(.., container)| container.bytes()).sum()
    }

    pub(crate) fn stored_size(&self) -> StoredSize {
        records::stored_size(self.footprint())
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ContainerId> {
        self.0.iter().map(|(id, ..)| *id)
    }
}

impl BlobStore {
    /// Stores their content. `replaced` is how much memory they are to free.
    pub(crate) fn stage(
        &self,
        seeds: Vec<SeedContainer>,
        replaced: usize,
    ) -> Result<StagedContainers, Refusal> {
        let commons = &self.account.commons;
        let mut batch = Batch::new(commons);
        let build = |seed: SeedContainer| {
            let (name, container) =
                seed.into_container(&mut batch, replaced as u64, || self.stamps.fresh())?;
            Ok((commons.new_id(), name, container))
        };
        let staged = seeds.into_iter().map(build).collect::<Result<_, Refusal>>()?;
        batch.seal().map(|()| StagedContainers(staged))
    }

    /// These records count for nothing until a `Publish` names their containers.
    pub(crate) fn record_staged(&self, staged: &StagedContainers) -> Result<(), Refusal> {
        let commons = &self.account.commons;
        for (id, name, container) in staged.0.iter().filter(|_| commons.journal.is_some()) {
            commons.record_in(
                [records::container(*id, self.account.name(), name, container.head(), true)],
                Room::Granted,
            )?;
            for (name, blob) in container.blobs() {
                commons.record_in([records::blob(*id, name, blob)], Room::Granted)?;
            }
        }
        Ok(())
    }
}
