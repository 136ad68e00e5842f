//! List Containers and List Blobs.

use base64::prelude::*;
use hyper::StatusCode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{params, reads::write_tags};
use crate::{
    azure::{
        Error, Operation, Query, Timestamp, Writer, forbidden_char,
        listing::{self, Listing},
        params::invalid_because,
    },
    blobs::{
        model::{Blob, ContainerHead, ContainerName, Entry, Lease, Property},
        store::BlobStore,
    },
    service::{Call, Reply},
};

/// As Azure's markers start.
const MARKER_START: &str = "2!";
/// There is nothing to show for most of these, as in an account that does not use them.
const CONTAINER_DETAILS: &str = "metadata deleted system";
const BLOB_DETAILS: &str = "metadata tags copy uncommittedblobs snapshots versions deleted \
    deletedwithversions immutabilitypolicy legalhold";

/// The `include` parameter.
struct Details(String);

impl Details {
    fn parse(query: &Query<'_>, known: &str) -> Result<Self, Error> {
        let sent = query.get("include").unwrap_or("");
        let details = Self(sent.to_ascii_lowercase());
        if details.0.split_terminator(',').all(|word| known.split(' ').any(|known| known == word)) {
            return Ok(details);
        }
        Err(invalid_because("include", sent, &format!("Must be some of: {known}")))
    }

    fn has(&self, detail: &str) -> bool {
        self.0.split(',').any(|word| word == detail)
    }
}

fn write_lease(xml: &mut Writer, lease: Lease, now: Timestamp) {
    for (name, word) in
        ["LeaseStatus", "LeaseState", "LeaseDuration"].into_iter().zip(lease.state(now).words())
    {
        word.inspect(|word| xml.text(name, word));
    }
}

pub(super) fn containers(store: &BlobStore, call: &Call<'_>) -> Result<Reply, Error> {
    let (account, query) = (call.account.name(), call.request.query);
    let first = listing::name_in_marker(query, account)?;
    let (details, asked) = (Details::parse(query, CONTAINER_DETAILS)?, Listing::parse(query)?);
    let mut page = store.list(asked.prefix(), first, asked.page_size() + 1);
    let next = (page.len() > asked.page_size()).then(|| page.pop()).flatten();
    let now = call.account.commons.timeline.now();
    let items = |xml: &mut Writer| {
        xml.parent("Containers", |xml| {
            for (name, head) in &page {
                xml.parent("Container", |xml| write_container(xml, name, head, &details, now));
            }
        });
    };
    let next = next.map(|(name, _)| listing::marker_of(account, &name));
    Ok(Reply::xml(StatusCode::OK, asked.render(&call.endpoint(), None, items, next.as_deref())))
}

fn write_container(
    xml: &mut Writer,
    name: &str,
    head: &ContainerHead,
    details: &Details,
    now: Timestamp,
) {
    xml.text("Name", name);
    xml.parent("Properties", |xml| {
        xml.value("Last-Modified", head.stamp.modified.http());
        xml.value("Etag", format_args!("\"{}\"", head.stamp.etag));
        write_lease(xml, head.lease, now);
        head.access.inspect(|access| xml.text("PublicAccess", access.name()));
        xml.text("DefaultEncryptionScope", "$account-encryption-key");
        for feature in [
            "DenyEncryptionScopeOverride",
            "HasImmutabilityPolicy",
            "HasLegalHold",
            "ImmutableStorageWithVersioningEnabled",
        ] {
            xml.value(feature, false);
        }
    });
    if details.has("metadata") {
        xml.parent("Metadata", |xml| head.metadata.write(xml));
    }
}

fn first_name(query: &Query<'_>) -> Result<String, Error> {
    let Some(marker) = query.get("marker").filter(|marker| !marker.is_empty()) else {
        return Ok(query.get("startfrom").unwrap_or("").into());
    };
    let name =
        marker.strip_prefix(MARKER_START).and_then(|name| BASE64_URL_SAFE_NO_PAD.decode(name).ok());
    name.and_then(|name| String::from_utf8(name).ok())
        .ok_or_else(|| invalid_because("marker", marker, "Not a NextMarker of List Blobs"))
}

pub(super) fn blobs(
    store: &BlobStore,
    container: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let query = call.request.query;
    let (details, asked) = (Details::parse(query, BLOB_DETAILS)?, Listing::parse(query)?);
    if details.has("tags") {
        params::check_may_use_tags(call, Operation::GetBlobTags)?;
    }
    let (first, delimiter) =
        (first_name(query)?, query.get("delimiter").filter(|text| !text.is_empty()));
    let (page, next, now) = store.lock(container, |locked| {
        let mut entries =
            locked.list(asked.prefix(), delimiter, &first, details.has("uncommittedblobs"));
        let page: Vec<_> = entries.by_ref().take(asked.page_size()).collect();
        Ok((page, entries.next(), locked.now))
    })?;
    let items = |xml: &mut Writer| {
        delimiter.inspect(|delimiter| xml.foreign_text("Delimiter", delimiter));
        xml.parent("Blobs", |xml| {
            for entry in &page {
                match entry {
                    Entry::Prefix(name) => xml.parent("BlobPrefix", |xml| write_name(xml, name)),
                    Entry::Blob(name, blob) => xml.parent("Blob", |xml| {
                        write_name(xml, name);
                        match blob {
                            Some(blob) => write_blob(xml, blob, &details, now),
                            None => write_uncommitted(xml, now),
                        }
                    }),
                }
            }
        });
    };
    let next =
        next.map(|next| format!("{MARKER_START}{}", BASE64_URL_SAFE_NO_PAD.encode(next.name())));
    Ok(Reply::xml(
        StatusCode::OK,
        asked.render(&call.endpoint(), Some(container), items, next.as_deref()),
    ))
}

fn write_name(xml: &mut Writer, name: &str) {
    if forbidden_char(name).is_none() {
        return xml.text("Name", name);
    }
    xml.raw(format!(
        "<Name Encoded=\"true\">{}</Name>",
        utf8_percent_encode(name, NON_ALPHANUMERIC)
    ));
}

fn write_uncommitted(xml: &mut Writer, now: Timestamp) {
    xml.parent("Properties", |xml| {
        xml.value("Content-Length", 0);
        xml.text("BlobType", "BlockBlob");
        write_lease(xml, Lease::Available, now);
    });
}

fn write_blob(xml: &mut Writer, blob: &Blob, details: &Details, now: Timestamp) {
    let (head, size) = (&blob.head, blob.size());
    let (attributes, tags) = (&head.attributes, head.attributes.tags.pairs().len());
    xml.parent("Properties", |xml| {
        xml.value("Creation-Time", head.created.http());
        xml.value("Last-Modified", head.stamp.modified.http());
        xml.value("Etag", head.stamp.etag);
        xml.value("Content-Length", size);
        for property in Property::ALL {
            xml.foreign_text(property.name(), &attributes.properties[property]);
        }
        xml.text("BlobType", "BlockBlob");
        xml.text("AccessTier", "Hot");
        xml.value("AccessTierInferred", true);
        write_lease(xml, head.lease, now);
        if let Some(copy) = attributes.copy.as_ref().filter(|_| details.has("copy")) {
            xml.value("CopyId", copy.id);
            xml.foreign_text("CopySource", &copy.source);
            xml.text("CopyStatus", "success");
            xml.value("CopyProgress", format_args!("{size}/{size}"));
            xml.value("CopyCompletionTime", copy.time.http());
        }
        xml.value("ServerEncrypted", true);
        if tags > 0 {
            xml.value("TagCount", tags);
        }
    });
    if details.has("metadata") {
        xml.parent("Metadata", |xml| attributes.metadata.write(xml));
    }
    if details.has("tags") && tags > 0 {
        write_tags(xml, &attributes.tags);
    }
}
