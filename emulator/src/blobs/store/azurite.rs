//! The containers and block blobs of an Azurite workspace.
//!
//! They are added through ordinary changes, and what exists already stays. So an import that was
//! interrupted can simply be run again.

use std::{collections::BTreeMap, fmt::Display, path::Path, sync::Arc};

use base64::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::BlobStore;
use crate::{
    accounts::{
        Commons, Refusal,
        content::{Batch, ContentWriter, Piece},
    },
    azure::{Code, Error, Metadata, ServiceKind, ServiceProperties, Timestamp},
    blobs::model::{
        Attributes, Blob, BlobHead, BlobName, BlockId, Change, ContainerHead, ContainerName,
        CopyNote, Lease, LeaseTerm, MAX_BLOCKS, Part, Properties, Property, PublicAccess, Stamp,
        Tags,
    },
    disk::{
        DiskError,
        azurite::{AclRow, Database, Extent, policy},
    },
    world::files::FileSystem,
};

const DATABASE: &str = "__azurite_db_blob__.json";
const EXTENTS: &str = "__blobstorage__";

/// A container or a blob.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    account_name: String,
    #[serde(default)]
    container_name: String,
    name: String,
    metadata: Option<BTreeMap<String, String>>,
    properties: PropertiesRow,
    container_acl: Option<Vec<AclRow>>,
    lease_id: Option<String>,
    lease_duration_seconds: Option<i64>,
    lease_expire_time: Option<Timestamp>,
    lease_break_time: Option<Timestamp>,
    snapshot: Option<String>,
    is_committed: Option<bool>,
    persistency: Option<Extent>,
    committed_blocks_in_order: Option<Vec<BlockRow>>,
    blob_tags: Option<TagsRow>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PropertiesRow {
    etag: String,
    last_modified: Timestamp,
    creation_time: Option<Timestamp>,
    lease_state: Option<String>,
    public_access: Option<String>,
    blob_type: Option<String>,
    #[serde(rename = "contentMD5", default)]
    content_md5: Value,
    copy_id: Option<Uuid>,
    copy_source: Option<String>,
    /// Holds the other five properties, under the names that seeds have for them.
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TagsRow {
    blob_tag_set: Option<Vec<TagRow>>,
}

#[derive(Deserialize)]
struct TagRow {
    key: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockRow {
    #[serde(default)]
    account_name: String,
    #[serde(default)]
    container_name: String,
    #[serde(default)]
    blob_name: String,
    name: String,
    persistency: Extent,
}

/// Why one row was not imported.
enum Failure {
    /// Says what is wrong with it. The import goes on.
    LeftOut(String),
    Refused(Error),
}

fn left_out(problem: impl Display) -> Failure {
    Failure::LeftOut(format!("{problem}"))
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.code {
            Code::ContainerNotFound => left_out("its container is not there"),
            _ => Self::Refused(error),
        }
    }
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) containers: usize,
    pub(crate) blobs: usize,
    /// Each names something and says why.
    pub(crate) left_out: Vec<String>,
}

impl Report {
    /// `None` for what is left out.
    fn note<T>(
        &mut self,
        subject: &[&str],
        outcome: Result<T, Failure>,
    ) -> Result<Option<T>, Error> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Failure::LeftOut(why)) => {
                self.left_out.push(format!("{:?}: {why}", subject.join("/")));
                Ok(None)
            }
            Err(Failure::Refused(error)) => Err(error),
        }
    }
}

pub(crate) struct Workspace<'a> {
    database: Database<'a>,
    properties: Vec<(String, ServiceProperties)>,
    containers: Vec<Row>,
    blobs: Vec<Row>,
    blocks: Vec<BlockRow>,
}

impl<'a> Workspace<'a> {
    /// `None` if Azurite has kept no blobs in `location`.
    pub(crate) fn read(
        files: &'a dyn FileSystem,
        location: &Path,
    ) -> Result<Option<Self>, DiskError> {
        let Some(database) =
            Database::open(files, location.join(DATABASE), location.join(EXTENTS))?
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            properties: database.service_properties(ServiceKind::Blob)?,
            containers: database.rows("$CONTAINERS_COLLECTION$")?,
            blobs: database.rows("$BLOBS_COLLECTION$")?,
            blocks: database.rows("$BLOCKS_COLLECTION$")?,
            database,
        }))
    }

    /// `account_named` makes the account if need be.
    pub(crate) fn import<A>(
        self,
        commons: &Arc<Commons>,
        account_named: impl Fn(&str) -> A,
        store_of: fn(&A) -> &BlobStore,
    ) -> Result<Report, Error> {
        let (Self { database, properties, containers, blobs, blocks }, mut report) =
            (self, Report::default());
        for (account, properties) in properties {
            store_of(&account_named(&account))
                .account
                .offer_properties(ServiceKind::Blob, &properties)?;
        }
        for mut row in containers {
            let outcome = add_container(store_of(&account_named(&row.account_name)), &mut row);
            report.containers +=
                report.note(&[&row.account_name, &row.name], outcome)?.iter().count();
        }
        let (mut batch, mut changes) = (Batch::new(commons), Vec::new());
        for row in blobs.iter().filter(|row| row.is_committed != Some(false)) {
            let change =
                plan_blob(store_of(&account_named(&row.account_name)), &database, &mut batch, row);
            changes.extend(
                report
                    .note(&[&row.account_name, &row.container_name, &row.name], change)?
                    .flatten()
                    .map(|change| (&row.account_name, change)),
            );
        }
        report.blobs = changes.len();
        for row in &blocks {
            let change =
                plan_block(store_of(&account_named(&row.account_name)), &database, &mut batch, row);
            changes.extend(
                report
                    .note(&[&row.account_name, &row.container_name, &row.blob_name], change)?
                    .map(|change| (&row.account_name, change)),
            );
        }
        batch.seal()?;
        for (account, (container, change)) in changes {
            store_of(&account_named(account))
                .lock(&container, |locked| Ok(locked.commit(change)?))?;
        }
        Ok(report)
    }
}

impl Row {
    fn stamp(&self, store: &BlobStore) -> Stamp {
        let etag = self.properties.etag.parse().unwrap_or_else(|_| store.stamps.fresh().etag);
        Stamp { etag, modified: self.properties.last_modified }
    }

    fn metadata(&self) -> Metadata {
        Metadata::from_stored(self.metadata.clone().into_iter().flatten().collect())
    }

    /// Azurite takes any text for an id, which nobody could name again here.
    fn lease(&self) -> Lease {
        let Some(id) = self.lease_id.as_ref().and_then(|id| id.parse().ok()) else {
            return Lease::Available;
        };
        let term = self.lease_duration_seconds.and_then(LeaseTerm::new).unwrap_or(LeaseTerm(None));
        match self.properties.lease_state.as_deref() {
            Some("leased") => {
                Lease::Held { id, term, until: self.lease_expire_time.unwrap_or(Timestamp::NEVER) }
            }
            Some("expired") => Lease::Held { id, term, until: Timestamp::default() },
            Some("breaking" | "broken") => {
                Lease::Broken { id, at: self.lease_break_time.unwrap_or_default() }
            }
            _ => Lease::Available,
        }
    }

    fn attributes(&self) -> Result<Attributes, Failure> {
        let (row, mut properties) = (&self.properties, Properties::default());
        // An object with the keys "0" to "15", or in older releases a list under "data".
        let md5 = &row.content_md5;
        let byte = |index: usize| {
            u8::try_from(md5["data"].get(index).or(md5.get(index.to_string()))?.as_u64()?).ok()
        };
        let md5 = BASE64_STANDARD.encode((0..).map_while(byte).collect::<Vec<u8>>());
        for property in Property::ALL {
            let value = row.others.get(property.json_name()).and_then(Value::as_str);
            let value = if property == Property::Md5 { &md5 } else { value.unwrap_or("") };
            properties
                .set(property, value)
                .map_err(|rule| left_out(format!("its {} {rule}", property.name())))?;
        }
        let tags = self.blob_tags.iter().flat_map(|tags| &tags.blob_tag_set).flatten();
        let tags =
            Tags::new(tags.map(|tag| (tag.key.clone(), tag.value.clone()))).map_err(left_out)?;
        let copy = row
            .copy_id
            .zip(row.copy_source.as_deref())
            .map(|(id, url)| CopyNote::new(id, url, row.last_modified));
        Ok(Attributes { properties, metadata: self.metadata(), tags, copy })
    }
}

fn add_container(store: &BlobStore, row: &mut Row) -> Result<(), Failure> {
    let name: ContainerName = row.name.parse().map_err(left_out)?;
    let policies =
        row.container_acl.take().into_iter().flatten().map(policy).collect::<Result<_, _>>();
    let is_set =
        |access: &PublicAccess| row.properties.public_access.as_deref() == Some(access.name());
    let head = ContainerHead {
        stamp: row.stamp(store),
        lease: row.lease(),
        metadata: row.metadata(),
        policies: policies.map_err(left_out)?,
        access: [PublicAccess::Blob, PublicAccess::Container].into_iter().find(is_set),
    };
    let Ok(there) = store.lock(&name, |locked| Ok(locked.head().clone())) else {
        return Ok(store.create(&name, head).map(drop)?);
    };
    // One that `--container` made earlier has nothing to lose.
    if there != head && there != (ContainerHead { stamp: there.stamp, ..ContainerHead::default() })
    {
        return Err(left_out("its metadata and access, since another container has its name"));
    }
    Ok(store.lock(&name, |locked| Ok(locked.commit(Change::Head(head))?))?)
}

fn copy<'a>(
    batch: &mut Batch,
    database: &Database<'_>,
    extents: impl Iterator<Item = &'a Extent>,
) -> Result<Option<Piece>, Failure> {
    let mut writer = ContentWriter::new(&batch.commons);
    let unreadable = |error| left_out(format!("its content cannot be read: {error}"));
    for extent in extents.filter(|extent| extent.count > 0) {
        if writer
            .write_all(database.open_extent(extent).map_err(unreadable)?)?
            .map_err(unreadable)?
            < extent.count
        {
            return Err(left_out("its content is cut short"));
        }
    }
    Ok(batch.add(writer)?.piece)
}

fn names(container: &str, blob: &str) -> Result<(ContainerName, BlobName), Failure> {
    Ok((container.parse().map_err(left_out)?, blob.parse().map_err(left_out)?))
}

/// `None` if an interrupted import has added it.
fn plan_blob(
    store: &BlobStore,
    database: &Database<'_>,
    batch: &mut Batch,
    row: &Row,
) -> Result<Option<(ContainerName, Change)>, Failure> {
    match (row.snapshot.as_deref(), row.properties.blob_type.as_deref()) {
        (None | Some(""), None | Some("BlockBlob")) => {}
        (None | Some(""), Some(kind)) => {
            return Err(left_out(format!("its type is {kind}, which is not emulated")));
        }
        (Some(time), _) => {
            return Err(left_out(format!("its snapshot of {time}; snapshots are not emulated")));
        }
    }
    let ((container, name), stamp) = (names(&row.container_name, &row.name)?, row.stamp(store));
    match store
        .lock(&container, |locked| Ok(locked.blobs().get(&name).map(|blob| blob.head.stamp)))?
    {
        Some(there) if there == stamp => return Ok(None),
        Some(_) => return Err(left_out("another blob has its name")),
        None => {}
    }
    let rows = row.committed_blocks_in_order.iter().flatten();
    let rows: Vec<_> =
        rows.filter(|block| row.persistency.is_none() && block.persistency.count > 0).collect();
    let block =
        |block: &&BlockRow| Some((block.name.parse::<BlockId>().ok()?, block.persistency.count));
    // Content matters more than its blocks, if Azure would not have taken those.
    let blocks: Option<Vec<_>> = rows.iter().map(block).collect();
    let blocks = blocks.filter(|blocks| blocks.len() <= MAX_BLOCKS).unwrap_or_default();
    let created = row.properties.creation_time.unwrap_or(stamp.modified);
    let head = BlobHead { stamp, created, lease: row.lease(), attributes: row.attributes()? };
    let piece = copy(
        batch,
        database,
        row.persistency.iter().chain(rows.iter().map(|block| &block.persistency)),
    )?;
    let blob = Blob::new(head, Part::divide(piece, blocks.into_iter()));
    Ok(Some((container, Change::Put(name, blob.into()))))
}

fn plan_block(
    store: &BlobStore,
    database: &Database<'_>,
    batch: &mut Batch,
    row: &BlockRow,
) -> Result<(ContainerName, Change), Failure> {
    let (container, name) = names(&row.container_name, &row.blob_name)?;
    store.lock(&container, |_| Ok(()))?;
    let id = row.name.parse().map_err(left_out)?;
    let piece = copy(batch, database, [&row.persistency].into_iter())?;
    let piece = piece.ok_or_else(|| left_out("one of its uncommitted blocks is empty"))?;
    Ok((container, Change::Block { name, id, piece, time: store.account.now() }))
}
