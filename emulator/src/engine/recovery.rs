//! From a data folder to the state in it: start-up, the import from Azurite, and repair.

use std::{
    mem,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow};

use super::{Engine, Seed, Setup, image::Image};
use crate::{
    accounts::{Commons, faults::FaultPlan},
    azure::ServiceKind,
    blobs::store::azurite::{Report, Workspace},
    disk::{ContentId, Damage, DiskError, Draft, Folder, Fsync, Journal, Record, Recovery},
    queues::store::azurite,
    tables::{self, seed::SeedTable},
    world::World,
};

/// Enough to read, and to look up what they have in common.
const MAX_NAMED_PROBLEMS: usize = 1000;

/// Locks the data folder under `location`, creating it if need be, and reads it.
pub(crate) fn open(
    world: &World,
    location: &Path,
    fsync: Fsync,
) -> Result<(Journal, Image), DiskError> {
    let folder = Folder::lock(world.files.clone(), location)?;
    if folder.is_empty()? {
        import_azurite(world, location, &folder)?;
    }
    let mut image = Image::default();
    let journal = Journal::open(folder, fsync, |record| image.apply(record))?;
    let files = journal.folder.content_files()?;
    image.blobs.roster.remove_unlisted();
    let unnamed = image.blobs.unnamed(&files);
    let broken = image.blobs.drop_broken(&files);
    warn_of_lost(&journal, broken, ". `linarite repair` removes the blob for good");
    image.blobs.entrust(&journal);
    journal.discard_content(unnamed);
    Ok((journal, image))
}

fn warn_of_lost(journal: &Journal, blobs: Vec<(String, ContentId)>, advice: &str) {
    let line = |(blob, file)| {
        let path = journal.folder.content_path(file);
        format!("the blob {blob:?} is lost: {} is missing or cut short{advice}", path.display())
    };
    warn_of_each(blobs.into_iter().map(line).collect());
}

/// A line for each problem, of which there may be very many.
fn warn_of_each(problems: Vec<String>) {
    let unnamed = problems.len().saturating_sub(MAX_NAMED_PROBLEMS);
    problems.into_iter().take(MAX_NAMED_PROBLEMS).for_each(|problem| log::warn!("{problem}"));
    if unnamed > 0 {
        log::warn!("the same goes for {unnamed} more");
    }
}

impl Engine {
    pub(crate) fn start(mut setup: Setup, disk: Option<(Journal, Image)>) -> anyhow::Result<Self> {
        let served = mem::take(&mut setup.served);
        let mut engine = Self::new(setup, disk);
        if engine.commons.journal.as_ref().is_some_and(Journal::is_untrusted) {
            // If this fails, upkeep tries again and says why.
            engine.compact(|| {}).ok();
        }
        if let Some(location) =
            engine.commons.journal.as_ref().map(|journal| journal.folder.location.clone())
        {
            if served.contains(&ServiceKind::Blob) && !engine.imported.blobs {
                engine.imported.blobs = engine.import_azurite_blobs(&location)?;
            }
            if served.contains(&ServiceKind::Table) && !engine.imported.tables {
                engine.imported.tables = engine.import_azurite_tables(&location)?;
            }
        }
        engine.seed_accounts().context("cannot create what the seed holds")?;
        Ok(engine)
    }

    /// Content is nowhere but in its files, so no snapshot can bring it back.
    pub(super) fn drop_lost_blobs(&self) {
        if self.journal().take_doubt() {
            let lost = self
                .every_account()
                .iter()
                .flat_map(|holdings| holdings.blobs.store.drop_broken())
                .collect();
            warn_of_lost(self.journal(), lost, "");
        }
    }

    /// Returns whether there were any to import.
    fn import_azurite_blobs(&self, location: &Path) -> anyhow::Result<bool> {
        let Some(workspace) = Workspace::read(&*self.commons.world.files, location)? else {
            return Ok(false);
        };
        let report = workspace.import(
            &self.commons,
            |account| self.find_or_add(account),
            |holdings| &holdings.blobs.store,
        );
        let Report { containers, blobs, left_out } =
            report.map_err(|error| anyhow!("cannot import Azurite's blobs: {}", error.why))?;
        self.commons.record([Record::AzuriteBlobsImported])?;
        tell_of_import(&format!("{containers} containers and {blobs} blobs"), location, &left_out);
        Ok(true)
    }

    /// The same for tables. Those that exist stay, so an import that was interrupted can go on.
    fn import_azurite_tables(&self, location: &Path) -> anyhow::Result<bool> {
        let Some(mut workspace) = tables::azurite::read(&*self.commons.world.files, location)?
        else {
            return Ok(false);
        };
        let (mut table_count, mut entity_count) = (0, 0);
        for (account, mut found) in workspace.accounts {
            let holdings = self.find_or_add(&account);
            let taken =
                found.tables.extract_if(.., |table| holdings.tables.store.shelf.has(&table.name));
            let problem = |table: SeedTable| {
                format!("\"{account}/{}\": a table of that name exists", table.name)
            };
            workspace.left_out.extend(taken.map(problem));
            table_count += found.tables.len();
            entity_count += found.tables.iter().map(SeedTable::entity_count).sum::<usize>();
            let properties =
                found.properties.map(|set| (ServiceKind::Table, set)).into_iter().collect();
            let seed = Seed { properties, tables: found.tables, ..Seed::default() };
            holdings.add_missing(&seed).context("cannot import Azurite's tables")?;
        }
        self.commons.record([Record::AzuriteTablesImported])?;
        tell_of_import(
            &format!("{table_count} tables and {entity_count} entities"),
            location,
            &workspace.left_out,
        );
        Ok(true)
    }
}

fn tell_of_import(what: &str, location: &Path, left_out: &[String]) {
    let location = location.display();
    log::warn!("imported {what} from the Azurite workspace in {location}; its files are untouched");
    warn_of_each(left_out.iter().map(|problem| format!("not imported: {problem}")).collect());
}

fn import_azurite(world: &World, location: &Path, folder: &Folder) -> Result<(), DiskError> {
    let Some(workspace) = azurite::read(world, location)? else { return Ok(()) };
    let mut image = Image::default();
    image.queues = workspace.queues;
    for (account, properties) in workspace.properties {
        image.account(&account).settings.properties.insert(ServiceKind::Queue, properties);
    }
    let (queues, messages) = image.queues.totals();
    folder.begin_with(|draft| write(world, image, draft))?;
    tell_of_import(&format!("{queues} queues and {messages} messages"), location, &[]);
    Ok(())
}

fn write(world: &World, image: Image, draft: &mut Draft<'_>) -> Result<(), DiskError> {
    let commons = Arc::new(Commons::new(
        world.clone(),
        None,
        image.time,
        usize::MAX,
        false,
        FaultPlan::default(),
    ));
    draft.push(&commons.timeline.to_record());
    image.imported.copy_into(draft);
    let all = image.into_holdings(&commons, &[]);
    all.iter()
        .try_for_each(|holdings| holdings.copy_into(draft, &mut |draft| draft.write_if_full()))
}

/// What [`repair`] did.
pub(crate) struct Repair {
    pub(crate) damage: Vec<Damage>,
    /// `account/queue` of the queues whose own record was lost, but not their messages.
    pub(crate) adopted: Vec<String>,
    /// The same for containers and tables.
    pub(crate) adopted_containers: Vec<String>,
    pub(crate) adopted_tables: Vec<String>,
    /// `account/container/name` of the blobs whose content is gone.
    pub(crate) lost_blobs: Vec<String>,
    pub(crate) queues: usize,
    pub(crate) messages: usize,
    pub(crate) containers: usize,
    pub(crate) blobs: usize,
    pub(crate) tables: usize,
    pub(crate) entities: usize,
    /// Where the original files are now; `None` if nothing was wrong.
    pub(crate) originals: Option<PathBuf>,
}

/// Writes every whole record to a new snapshot, and moves the original files aside.
pub(crate) fn repair(world: &World, location: &Path) -> Result<Repair, DiskError> {
    let folder = Folder::lock_existing(world.files.clone(), location)?;
    let mut image = Image::default();
    (image.queues.salvaging, image.blobs.salvaging, image.tables.salvaging) = (true, true, true);
    let recovery = Recovery::salvage(&folder, |record| image.apply(record))?;
    let (mut adopted, mut adopted_containers, mut adopted_tables) = Default::default();
    if !recovery.damage.is_empty() {
        adopted = image.queues.roster.adopt_unlisted(|queue| queue.len() == 0);
        adopted_containers =
            image.blobs.roster.adopt_unlisted(|container| container.blobs().is_empty());
        adopted_tables = image.tables.roster.adopt_unlisted(|table| table.entities().is_empty());
    }
    let files = folder.content_files()?;
    image.blobs.roster.remove_unlisted();
    let lost_blobs: Vec<_> =
        image.blobs.drop_broken(&files).into_iter().map(|(blob, _)| blob).collect();
    let unnamed = image.blobs.unnamed(&files);
    let ((queues, messages), (containers, blobs)) = (image.queues.totals(), image.blobs.totals());
    let (tables, entities) = image.tables.totals();
    let is_damaged = !recovery.damage.is_empty() || !lost_blobs.is_empty();
    let replace = || recovery.replace_with(&unnamed, |draft| write(world, image, draft));
    let originals = is_damaged.then(replace).transpose()?;
    let damage = recovery.damage;
    Ok(Repair {
        damage,
        adopted,
        adopted_containers,
        adopted_tables,
        lost_blobs,
        queues,
        messages,
        containers,
        blobs,
        tables,
        entities,
        originals,
    })
}
