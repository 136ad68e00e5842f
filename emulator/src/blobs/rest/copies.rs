//! The operations that take a blob of this server as their content. Each is done when it answers.

use std::{ops::Range, sync::Arc};

use futures_util::TryStreamExt;
use hyper::StatusCode;

use super::{
    answer::Answer,
    copy_source,
    params::{self, Claims},
    place::Place,
    reads, writes,
};
use crate::{
    accounts::content::Written,
    azure::{Code, Error, Operation, random_uuid},
    blobs::model::{Attributes, Blob, CopyNote, LeaseState, LeaseTerm, Properties, Property},
    service::{Call, Reply, upload},
};

/// `source` is `None` if the URL names something other than a blob.
fn read_source(call: &Call<'_>, source: Option<Place<'_>>) -> Result<Arc<Blob>, Error> {
    let source = source.ok_or_else(|| copy_source::invalid(call.request.head))?;
    let blob = source.lock(|locked, name| locked.blob(name).cloned())?;
    params::conditions(call.headers(), "x-ms-source-")?
        .check_each(blob.head.stamp, Code::SourceConditionNotMet)?;
    Ok(blob)
}

/// Azure fetches the source of an upload over HTTP, and so words its absence differently.
fn fetch_source(call: &Call<'_>, source: Option<Place<'_>>) -> Result<Arc<Blob>, Error> {
    read_source(call, source).map_err(|error| match error.code {
        Code::BlobNotFound | Code::ContainerNotFound => {
            Error::explained(Code::CannotVerifyCopySource, error.why)
        }
        _ => error,
    })
}

/// The source's metadata is kept unless some is sent, and its tags only on request.
fn inherit(call: &Call<'_>, source: &Blob, properties: Properties) -> Result<Attributes, Error> {
    let (mut attributes, theirs) = (writes::attributes(call, properties)?, &source.head.attributes);
    if attributes.metadata.pairs().is_empty() {
        attributes.metadata = theirs.metadata.clone();
    }
    if params::copies_source_tags(call.headers())? {
        params::check_may_use_tags(call, Operation::SetBlobTags)?;
        attributes.tags = theirs.tags.clone();
    }
    Ok(attributes)
}

/// Shares the source's content, so it takes no longer for a large one.
pub(super) fn copy(
    place: Place<'_>,
    call: &Call<'_>,
    source: Option<Place<'_>>,
) -> Result<Reply, Error> {
    let (source, guard, world) =
        (read_source(call, source)?, params::guard(call)?, &call.account.commons.world);
    let mut attributes = inherit(call, &source, source.head.attributes.properties.clone())?;
    let id = random_uuid(&mut world.random());
    attributes.copy =
        Some(CopyNote::new(id, copy_source::url(call.request.head), world.clock.now()));
    let stamp = place.lock(|locked, name| {
        let lease = locked.admit_put(name, &guard).map_err(|error| match error.code {
            Code::ConditionNotMet => Error::new(Code::TargetConditionNotMet, error.why),
            _ => error,
        })?;
        if matches!(lease.state(locked.now), LeaseState::Leased(LeaseTerm(Some(_)))) {
            let why = "a copy can go only to a blob whose lease has no end";
            return Err(Error::new(Code::InfiniteLeaseDurationRequired, why));
        }
        locked.put_shared(name, &guard, attributes, source.parts().clone())
    })?;
    let answer = Answer::default().stamped(stamp).with("x-ms-copy-id", id);
    Ok(answer.with("x-ms-copy-status", "success").empty(StatusCode::ACCEPTED))
}

pub(super) fn abort(place: Place<'_>) -> Result<Reply, Error> {
    place.lock(|locked, name| locked.blob(name).map(drop))?;
    Err(Error::new(Code::NoPendingCopyOperation, "every copy is done when it answers"))
}

async fn store(
    call: &Call<'_>,
    source: &Blob,
    range: Range<u64>,
    replaced: u64,
) -> Result<Written, Error> {
    let chunks = reads::content(call, source, range.clone()).map_err(reads::unreadable);
    upload::store(&call.account.commons, range.end - range.start, replaced, chunks).await
}

fn claims<'a>(call: &Call<'a>) -> Result<Claims<'a>, Error> {
    Claims::read(call.headers(), &["x-ms-source-content-md5"], "x-ms-source-content-crc64")
}

pub(super) async fn put_from(
    place: Place<'_>,
    call: &Call<'_>,
    source: Option<Place<'_>>,
) -> Result<Reply, Error> {
    let source = fetch_source(call, source)?;
    let mut base = match params::flag(call.headers(), "x-ms-copy-source-blob-properties")? {
        Some(false) => Properties::typed(),
        _ => source.head.attributes.properties.clone(),
    };
    base.set(Property::Md5, "").expect("any property can be unset");
    let attributes = inherit(call, &source, params::properties(call.headers(), base, &[])?)?;
    let replaced = writes::admit_blob(place, call, source.size())?;
    let written = store(call, &source, 0..source.size(), replaced).await?;
    claims(call)?.check(&written.hashes)?;
    writes::store_blob(place, call, attributes, &written)
}

pub(super) async fn put_block_from(
    place: Place<'_>,
    call: &Call<'_>,
    source: Option<Place<'_>>,
) -> Result<Reply, Error> {
    let source = fetch_source(call, source)?;
    let asked = params::parsed(
        call.headers(),
        "x-ms-source-range",
        "must be bytes=FIRST-LAST",
        params::range,
    )?;
    let range = asked.map_or(Ok(0..source.size()), |asked| reads::clip(asked, source.size()))?;
    let replaced = writes::admit_block(place, call, range.end - range.start)?;
    writes::store_block(place, call, &claims(call)?, &store(call, &source, range, replaced).await?)
}
