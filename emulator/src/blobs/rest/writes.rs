//! The operations that write a blob.

use hyper::{HeaderMap, StatusCode};

use super::{
    answer::{self, Answer},
    params::{self, Claims},
    parse,
    place::Place,
};
use crate::{
    accounts::content::Written,
    azure::{Code, Error, Hashes, Version},
    blobs::{
        model::{Attributes, Part, Properties, Property},
        store::Guard,
    },
    service::{Call, Reply},
};

const CREATED: StatusCode = StatusCode::CREATED;
const CRC64: &str = "x-ms-content-crc64";

/// `mebibytes` are the limits of the newest versions, of those from 2016 on, and of older ones.
fn check_length(
    call: &Call<'_>,
    what: &str,
    length: u64,
    mebibytes: [u64; 3],
) -> Result<(), Error> {
    let version = call.request.version;
    let newer =
        [Version::HUGE_BLOCKS, Version::LARGE_BLOCKS].into_iter().filter(|&since| version < since);
    let limit = mebibytes[newer.count()] << 20;
    if length <= limit {
        return Ok(());
    }
    let why = format!("{what} takes {limit} bytes in version {version}, and this has {length}");
    Err(Error::new(Code::RequestBodyTooLarge, why).with("MaxLimit", limit.to_string()))
}

/// Returns how many bytes it would free.
pub(super) fn admit_blob(place: Place<'_>, call: &Call<'_>, length: u64) -> Result<u64, Error> {
    check_length(call, "Put Blob", length, [5000, 256, 64])?;
    let (guard, headers) = (params::guard(call)?, call.headers());
    call.metadata()?;
    params::tags(call)?;
    params::properties(headers, Properties::default(), &[])?;
    Claims::of_body(headers)?;
    place.lock(|locked, name| {
        locked.admit_put(name, &guard)?;
        Ok(locked.blobs().get(name).map_or(0, |old| old.unshared_bytes()))
    })
}

pub(super) fn admit_block(place: Place<'_>, call: &Call<'_>, length: u64) -> Result<u64, Error> {
    check_length(call, "Put Block", length, [4000, 100, 4])?;
    Claims::of_body(call.headers())?;
    let (id, guard) = (params::block_id(call.request.query)?, params::lease_guard(call)?);
    place.lock(|locked, name| locked.admit_block(name, &id, &guard)).map(|()| 0)
}

/// With the request's metadata and tags.
pub(super) fn attributes(call: &Call<'_>, properties: Properties) -> Result<Attributes, Error> {
    Ok(Attributes { properties, metadata: call.metadata()?, tags: params::tags(call)?, copy: None })
}

fn content<'a>(call: &Call<'a>) -> &'a Written {
    call.content.expect("the table says that this takes content")
}

pub(super) fn put(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    use Property::{CacheControl, Encoding, Language, Type};
    let (headers, written) = (call.headers(), content(call));
    Claims::read(headers, &["content-md5", "x-ms-blob-content-md5"], CRC64)?
        .check(&written.hashes)?;
    let properties = params::properties(
        headers,
        Properties::typed(),
        &[Type, Encoding, Language, CacheControl],
    )?;
    store_blob(place, call, attributes(call, properties)?, written)
}

pub(super) fn store_blob(
    place: Place<'_>,
    call: &Call<'_>,
    mut attributes: Attributes,
    written: &Written,
) -> Result<Reply, Error> {
    let (Written { piece, hashes }, guard) = (written, params::guard(call)?);
    attributes.properties.offer_md5(&hashes.md5);
    let stamp = place
        .lock(|locked, name| locked.put(name, &guard, attributes, Part::whole(piece.clone())))?;
    Ok(Answer::default()
        .stamped(stamp)
        .encrypted()
        .with("content-md5", &hashes.md5)
        .with_some(CRC64, (call.request.version >= Version::CRC64).then_some(&hashes.crc64))
        .empty(CREATED))
}

pub(super) fn put_block(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    store_block(place, call, &Claims::of_body(call.headers())?, content(call))
}

pub(super) fn store_block(
    place: Place<'_>,
    call: &Call<'_>,
    claims: &Claims<'_>,
    written: &Written,
) -> Result<Reply, Error> {
    let Written { piece, hashes } = written;
    claims.check(hashes)?;
    let piece = piece.clone().ok_or_else(|| {
        Error::invalid_header("Content-Length", "0", "must be at least 1 for a block")
    })?;
    let (id, guard) = (params::block_id(call.request.query)?, params::lease_guard(call)?);
    place.lock(|locked, name| locked.put_block(name, &id, &guard, piece))?;
    let wants_md5 = claims.md5.is_some() || call.request.version < Version::CRC64;
    Ok(with_one_hash(Answer::default().encrypted(), hashes, wants_md5).empty(CREATED))
}

fn with_one_hash(answer: Answer, hashes: &Hashes, wants_md5: bool) -> Answer {
    if wants_md5 {
        answer.with("content-md5", &hashes.md5)
    } else {
        answer.with(CRC64, &hashes.crc64)
    }
}

fn checked_hashes(headers: &HeaderMap, body: &[u8]) -> Result<Hashes, Error> {
    let hashes = Hashes::of(body);
    Claims::of_body(headers)?.check(&hashes).map(|()| hashes)
}

pub(super) fn put_block_list(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    let (hashes, list) =
        (checked_hashes(call.headers(), call.body)?, parse::block_list(call.body)?);
    let properties = params::properties(call.headers(), Properties::typed(), &[])?;
    let (attributes, guard) = (attributes(call, properties)?, params::guard(call)?);
    let stamp = place.lock(|locked, name| locked.put_blocks(name, &guard, attributes, &list))?;
    let answer = Answer::default().stamped(stamp).encrypted();
    Ok(with_one_hash(answer, &hashes, call.request.version < Version::CRC64).empty(CREATED))
}

fn amend(
    place: Place<'_>,
    call: &Call<'_>,
    change: impl FnOnce(&mut Attributes),
) -> Result<Answer, Error> {
    let guard = params::guard(call)?;
    Ok(Answer::default().stamped(place.lock(|locked, name| locked.amend(name, &guard, change))?))
}

pub(super) fn set_properties(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    let properties = params::properties(call.headers(), Properties::default(), &[])?;
    Ok(amend(place, call, |old| (old.properties, old.copy) = (properties, None))?
        .empty(StatusCode::OK))
}

pub(super) fn set_metadata(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    let metadata = call.metadata()?;
    Ok(amend(place, call, |old| old.metadata = metadata)?.encrypted().empty(StatusCode::OK))
}

pub(super) fn set_tags(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    checked_hashes(call.headers(), call.body)?;
    let (tags, conditions) =
        (parse::tags(call.body)?, params::conditions(call.headers(), "x-ms-blob-")?);
    let guard = Guard { conditions, ..params::lease_guard(call)? };
    place.lock(|locked, name| locked.set_tags(name, &guard, tags))?;
    Ok(Reply::empty(StatusCode::NO_CONTENT))
}

pub(super) fn lease(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    let (action, conditions) =
        (params::lease_action(call)?, params::conditions(call.headers(), "")?);
    place.lock(|locked, name| {
        let (stamp, lease) = locked.lease(Some(name), &conditions, action)?;
        Ok(answer::leased(action, stamp, lease, locked.now))
    })
}

pub(super) fn delete(place: Place<'_>, call: &Call<'_>) -> Result<Reply, Error> {
    params::check_delete_snapshots(call.headers())?;
    let guard = params::guard(call)?;
    place.lock(|locked, name| locked.delete(name, &guard))?;
    Ok(Answer::default().with("x-ms-delete-type-permanent", true).empty(StatusCode::ACCEPTED))
}
