//! Routes on containers and blobs, which need no lease ids.

use futures_util::{StreamExt, stream};
use http_body_util::BodyDataStream;
use hyper::{
    HeaderMap, Response, StatusCode,
    header::{self, HeaderValue},
};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    call::{BODY_TIMEOUT, ControlCall},
    reply::{self, Answer, Problem},
    routes::OnContainer,
};
use crate::{
    accounts::{Level, Skew, content::ContentReader},
    azure::{
        self, Code, Error, Query, Timestamp,
        body::{self, BadBody, Body, RequestBody},
    },
    blobs::{
        model::{
            Attributes, Blob, BlobName, ContainerHead, ContainerName, Entry, Lease, Part,
            Properties, Property,
        },
        store::{BlobStore, Guard, LockedContainer},
    },
    engine::Engine,
    service::upload,
};

#[derive(Serialize)]
struct LeaseView {
    state: &'static str,
    /// When it ends or breaks, if it will.
    until: Option<Timestamp>,
}

impl LeaseView {
    fn new(lease: Lease, now: Timestamp, skew: Skew) -> Self {
        let until = lease.end().filter(|&end| end > now && end != Timestamp::NEVER);
        Self { state: lease.state(now).name(), until: until.map(|end| skew.show(end)) }
    }
}

pub(super) fn list(store: &BlobStore) -> Response<Body> {
    let describe = |name: ContainerName| {
        let look = |locked: &mut LockedContainer<'_>| {
            let ContainerHead { stamp, lease, metadata, access, .. } = locked.head();
            Ok(json!({
                "name": name,
                "blobs": locked.blobs().len(),
                "bytes": locked.bytes(),
                "lastModified": stamp.modified,
                "lease": LeaseView::new(*lease, locked.now, store.account.skew()),
                "publicAccess": access,
                "metadata": metadata,
            }))
        };
        // A container deleted meanwhile is left out.
        store.lock(&name, look).ok()
    };
    reply::listing("containers", &store.names().filter_map(describe).collect::<Vec<_>>())
}

fn describe(store: &BlobStore, name: &BlobName, blob: &Blob) -> Value {
    let (head, timeline) = (&blob.head, &store.account.commons.timeline);
    let Attributes { properties, metadata, tags, .. } = &head.attributes;
    let mut described = json!({
        "name": name,
        "bytes": blob.size(),
        "etag": head.stamp.etag,
        "lastModified": head.stamp.modified,
        "lease": LeaseView::new(head.lease, timeline.latest(), timeline.skew()),
        "metadata": metadata,
        "tags": tags,
    });
    for property in Property::ALL.into_iter().filter(|&each| !properties[each].is_empty()) {
        described[property.json_name()] = properties[property].into();
    }
    described
}

fn container_name(segment: &str) -> Result<ContainerName, Problem> {
    let name = percent_decode_str(segment).decode_utf8_lossy();
    name.parse().map_err(|why| Problem::in_field("container", why))
}

/// It is in the query, since a client would resolve a name such as `..` in a path.
fn blob_name(query: &Query<'_>) -> Result<BlobName, Problem> {
    query.get("name").unwrap_or("").parse().map_err(|why| Problem::in_field("name", why))
}

/// Acts as the holder of the lease would.
fn as_holder(lease: Lease, now: Timestamp) -> Guard {
    Guard { lease_id: lease.id().filter(|_| lease.state(now).is_locked()), ..Guard::default() }
}

pub(super) fn run(action: OnContainer, store: &BlobStore, call: &ControlCall<'_>) -> Answer {
    let container = &container_name(call.names.container)?;
    let find = || {
        let name = blob_name(call.query)?;
        let blob = store.lock(container, |locked| locked.blob(&name).cloned())?;
        Ok::<_, Problem>((name, blob))
    };
    match action {
        OnContainer::Create => {
            let created = match store.create(container, ContainerHead::default()) {
                Err(error) if error.code == Code::ContainerAlreadyExists => false,
                outcome => outcome.map(|_| true)?,
            };
            return Ok(reply::json(reply::created_or_ok(created), &json!({"name": container})));
        }
        OnContainer::ListBlobs => return page(store, container, call.query),
        OnContainer::ShowBlob => {
            return find().map(|(name, blob)| reply::ok(&describe(store, &name, &blob)));
        }
        OnContainer::Download => return find().map(|(_, blob)| download(store, &blob)),
        OnContainer::DeleteBlob => {
            let name = &blob_name(call.query)?;
            store.lock(container, |locked| {
                locked.delete(name, &as_holder(locked.lease_of(name), locked.now))
            })?;
        }
        OnContainer::Delete => {
            let guard =
                store.lock(container, |locked| Ok(as_holder(locked.head().lease, locked.now)))?;
            store.delete(container, &guard)?;
        }
    }
    Ok(reply::no_content())
}

fn page(store: &BlobStore, container: &ContainerName, query: &Query<'_>) -> Answer {
    let [prefix, first] = ["prefix", "from"].map(|name| query.get(name).unwrap_or(""));
    let delimiter = query.get("delimiter").filter(|delimiter| !delimiter.is_empty());
    let limit = reply::page_size(query)?;
    let mut entries: Vec<_> = store.lock(container, |locked| {
        Ok(locked.list(prefix, delimiter, first, false).take(limit + 1).collect())
    })?;
    let next = (entries.len() > limit).then(|| entries.pop()).flatten();
    let (mut blobs, mut folders) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Blob(name, blob) => blobs.extend(blob.map(|blob| describe(store, &name, &blob))),
            Entry::Prefix(prefix) => folders.push(prefix),
        }
    }
    let next = next.as_ref().map(Entry::name);
    Ok(reply::ok(&json!({"folders": folders, "blobs": blobs, "next": next})))
}

/// Whatever its type, a blob must not become a page on the origin of the controls.
fn download(store: &BlobStore, blob: &Blob) -> Response<Body> {
    let content = ContentReader::new(&store.account.commons, blob.pieces(0..blob.size()));
    let mut response =
        reply::content("application/octet-stream", body::streamed(content.into_stream()));
    response.headers_mut().extend([
        (header::CONTENT_LENGTH, blob.size().into()),
        (header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment")),
        (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; sandbox")),
    ]);
    response
}

/// Creates or replaces a blob, with the request's body and content type.
pub(super) async fn upload(
    store: &BlobStore,
    container: &str,
    query: &Query<'_>,
    headers: &HeaderMap,
    body: impl RequestBody,
) -> Answer {
    let (container, name) = (&container_name(container)?, &blob_name(query)?);
    let length = body.size_hint().exact().ok_or_else(|| {
        Problem::new(StatusCode::LENGTH_REQUIRED, "a blob's content needs a Content-Length")
    })?;
    let mut properties = Properties::typed();
    if let Some(kind) = azure::header(headers, header::CONTENT_TYPE).filter(|kind| !kind.is_empty())
    {
        properties
            .set(Property::Type, kind)
            .map_err(|why| Problem::in_field("Content-Type", why))?;
    }
    let replaced = store.lock(container, |locked| {
        Ok(locked.blobs().get(name).map_or(0, |old| old.unshared_bytes()))
    })?;
    let chunks = stream::try_unfold(BodyDataStream::new(body), async |mut body| {
        let late = |_| Error::new(Code::RequestTimeout, "the body did not arrive in time");
        let chunk = timeout(BODY_TIMEOUT, body.next()).await.map_err(late)?.transpose();
        let chunk =
            chunk.map_err(|_| Error::new(Code::InvalidInput, BadBody::Broken.to_string()))?;
        Ok(chunk.map(|chunk| (chunk, body)))
    });
    let written = upload::store(&store.account.commons, length, replaced, chunks).await?;
    properties.offer_md5(&written.hashes.md5);
    let (attributes, parts) =
        (Attributes { properties, ..Attributes::default() }, Part::whole(written.piece));
    let blob = store.lock(container, |locked| {
        locked.put(name, &as_holder(locked.lease_of(name), locked.now), attributes, parts)?;
        locked.blob(name).cloned()
    })?;
    Ok(reply::json(StatusCode::CREATED, &describe(store, name, &blob)))
}

/// For the metrics.
pub(super) fn levels(engine: &Engine) -> [Level; 2] {
    let (mut blobs, mut bytes) = (Vec::new(), Vec::new());
    for holdings in engine.accounts() {
        for (name, totals) in holdings.blobs.store.totals() {
            let labels = vec![
                ("account", holdings.account.name().to_owned()),
                ("container", name.to_string()),
            ];
            blobs.push((labels.clone(), totals.blobs));
            bytes.push((labels, totals.bytes.try_into().unwrap_or(usize::MAX)));
        }
    }
    [
        Level { name: "container_blobs", help: "Blobs in each container", values: blobs },
        Level {
            name: "container_bytes",
            help: "The size of each container's blobs and uncommitted blocks",
            values: bytes,
        },
    ]
}
