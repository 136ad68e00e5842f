//! The headers and query parameters of requests, as checked values.

use std::time::Duration;

use base64::prelude::*;
use hyper::HeaderMap;
use uuid::Uuid;

use crate::{
    auth,
    auth::Principal,
    azure::{
        Code, Error, Hashes, Operation, Query, Timestamp, params::invalid_because, random_uuid,
    },
    blobs::{
        model::{
            BlockId, Conditions, Etags, LeaseAction, LeaseTerm, Properties, Property, PublicAccess,
            Tags,
        },
        store::Guard,
    },
    service::Call,
};

const LEASE_ID: &str = "x-ms-lease-id";
const PROPOSED_LEASE_ID: &str = "x-ms-proposed-lease-id";
const LEASE_ACTION: &str = "x-ms-lease-action";
const MAX_BREAK_SECONDS: u64 = 60;

/// An empty header counts as missing.
pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Error> {
    let Some(value) = headers.get(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let not_text = |_| {
        Error::invalid_header(name, &String::from_utf8_lossy(value.as_bytes()), "must be UTF-8")
    };
    str::from_utf8(value.as_bytes()).map(Some).map_err(not_text)
}

/// `rule` says what the value must be, should `read` not take it.
pub(super) fn parsed<T>(
    headers: &HeaderMap,
    name: &str,
    rule: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    let read = |text| read(text).ok_or_else(|| Error::invalid_header(name, text, rule));
    text(headers, name)?.map(read).transpose()
}

fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|choice| choice.1)
}

pub(super) fn flag(headers: &HeaderMap, name: &str) -> Result<Option<bool>, Error> {
    parsed(headers, name, "must be true or false", |text| {
        one_of(text, &[("true", true), ("false", false)])
    })
}

pub(super) fn names_blob_type(headers: &HeaderMap) -> Result<bool, Error> {
    let is_block_blob = |text: &str| one_of(text, &[("BlockBlob", ())]);
    Ok(parsed(headers, "x-ms-blob-type", "must be BlockBlob", is_block_blob)?.is_some())
}

pub(super) fn check_delete_snapshots(headers: &HeaderMap) -> Result<(), Error> {
    parsed(headers, "x-ms-delete-snapshots", "must be include", |text| {
        one_of(text, &[("include", ())])
    })
    .map(drop)
}

pub(super) fn copies_source_tags(headers: &HeaderMap) -> Result<bool, Error> {
    let read = |text: &str| one_of(text, &[("COPY", true), ("REPLACE", false)]);
    Ok(parsed(headers, "x-ms-copy-source-tag-option", "must be COPY or REPLACE", read)?
        .unwrap_or(false))
}

pub(super) fn public_access(headers: &HeaderMap) -> Result<Option<PublicAccess>, Error> {
    let choices =
        [PublicAccess::Blob, PublicAccess::Container].map(|access| (access.name(), access));
    parsed(headers, "x-ms-blob-public-access", "must be blob or container", |text| {
        one_of(text, &choices)
    })
}

/// Whether the committed blocks are asked for, and whether the others are.
pub(super) fn block_list_type(query: &Query<'_>) -> Result<(bool, bool), Error> {
    let text = query.get("blocklisttype").unwrap_or("committed");
    let choices =
        [("committed", (true, false)), ("uncommitted", (false, true)), ("all", (true, true))];
    one_of(text, &choices).ok_or_else(|| {
        invalid_because("blocklisttype", text, "Must be committed, uncommitted or all")
    })
}

pub(super) fn block_id(query: &Query<'_>) -> Result<BlockId, Error> {
    let text = query.get("blockid").ok_or_else(|| {
        Error::new(Code::MissingRequiredQueryParameter, "blockid is missing")
            .with("QueryParameterName", "blockid")
    })?;
    text.parse().map_err(|why| invalid_because("blockid", text, why))
}

/// `prefix` stands before `if-` in the headers' names.
pub(super) fn conditions(headers: &HeaderMap, prefix: &str) -> Result<Conditions, Error> {
    let etags = |name| Ok::<_, Error>(text(headers, &format!("{prefix}{name}"))?.map(Etags::parse));
    let time = |name| {
        parsed(headers, &format!("{prefix}{name}"), "must be an HTTP date", Timestamp::parse_http)
    };
    Ok(Conditions {
        matching: etags("if-match")?,
        not_matching: etags("if-none-match")?,
        modified_since: time("if-modified-since")?,
        unmodified_since: time("if-unmodified-since")?,
    })
}

/// .NET writes a GUID in five ways.
fn guid(headers: &HeaderMap, name: &str) -> Result<Option<Uuid>, Error> {
    let read =
        |text: &str| text.replace("0x", "").replace(['{', '}', '(', ')', ','], "").parse().ok();
    parsed(headers, name, "must be a GUID", read)
}

pub(super) fn guard(call: &Call<'_>) -> Result<Guard, Error> {
    Ok(Guard { conditions: conditions(call.headers(), "")?, ..lease_guard(call)? })
}

/// For an operation that takes no `If-` headers.
pub(super) fn lease_guard(call: &Call<'_>) -> Result<Guard, Error> {
    Ok(Guard {
        lease_id: guid(call.headers(), LEASE_ID)?,
        conditions: Conditions::default(),
        may_only_create: matches!(call.principal, Principal::Sas(grant) if !grant.permits('w')),
    })
}

/// Tags have a permission of their own, also where they come with something else.
pub(super) fn check_may_use_tags(call: &Call<'_>, operation: Operation) -> Result<(), Error> {
    auth::check_roles(call.principal, &call.account.roles, call.request, operation)?;
    match call.principal {
        Principal::Owner | Principal::User(_) => Ok(()),
        Principal::Sas(grant) if grant.permits('t') => Ok(()),
        Principal::Sas(_) | Principal::Anonymous => {
            let why = "Writing or listing tags needs a key, a token, or a SAS with 't' in sp.";
            Err(Error::denied(Code::AuthorizationPermissionMismatch, why))
        }
    }
}

/// Containers take no conditions on their entity tag.
pub(super) fn container_guard(call: &Call<'_>) -> Result<Guard, Error> {
    let mut guard = guard(call)?;
    (guard.conditions.matching, guard.conditions.not_matching) = (None, None);
    Ok(guard)
}

pub(super) fn breaks_lease(headers: &HeaderMap) -> bool {
    headers.get(LEASE_ACTION).is_some_and(|action| action.as_bytes().eq_ignore_ascii_case(b"break"))
}

pub(super) fn lease_action(call: &Call<'_>) -> Result<LeaseAction, Error> {
    const DURATION: &str = "x-ms-lease-duration";
    let headers = call.headers();
    let id = |name| guid(headers, name)?.ok_or_else(|| Error::missing_header(name));
    let action = text(headers, LEASE_ACTION)?.ok_or_else(|| Error::missing_header(LEASE_ACTION))?;
    Ok(match &*action.to_ascii_lowercase() {
        "acquire" => {
            let any = || random_uuid(&mut call.account.commons.world.random());
            let id = guid(headers, PROPOSED_LEASE_ID)?.unwrap_or_else(any);
            let term = parsed(headers, DURATION, LeaseTerm::RULE, |text| {
                LeaseTerm::new(text.parse().ok()?)
            })?;
            LeaseAction::Acquire(id, term.ok_or_else(|| Error::missing_header(DURATION))?)
        }
        "renew" => LeaseAction::Renew(id(LEASE_ID)?),
        "change" => LeaseAction::Change { from: id(LEASE_ID)?, to: id(PROPOSED_LEASE_ID)? },
        "release" => LeaseAction::Release(id(LEASE_ID)?),
        "break" => {
            let read =
                |text: &str| text.parse().ok().filter(|&seconds| seconds <= MAX_BREAK_SECONDS);
            let period = parsed(headers, "x-ms-lease-break-period", "must be 0 to 60", read)?;
            LeaseAction::Break(period.map(Duration::from_secs))
        }
        _ => {
            let rule = "must be acquire, renew, change, release or break";
            return Err(Error::invalid_header(LEASE_ACTION, action, rule));
        }
    })
}

/// Lays the request's `x-ms-blob-` headers over `base`. Those of `plain` may also come under their
/// HTTP names.
pub(super) fn properties(
    headers: &HeaderMap,
    mut base: Properties,
    plain: &[Property],
) -> Result<Properties, Error> {
    for property in Property::ALL {
        let own = format!("x-ms-blob-{}", property.name().to_ascii_lowercase());
        let plain = plain.contains(&property).then(|| property.name());
        for name in plain.into_iter().chain([&*own]) {
            if let Some(value) = text(headers, name)? {
                base.set(property, value)
                    .map_err(|rule| Error::invalid_header(name, value, rule))?;
            }
        }
    }
    Ok(base)
}

pub(super) fn bad_tags(why: String) -> Error {
    Error::explained(Code::InvalidTag, why)
}

pub(super) fn tags(call: &Call<'_>) -> Result<Tags, Error> {
    let Some(text) = text(call.headers(), "x-ms-tags")? else { return Ok(Tags::default()) };
    check_may_use_tags(call, Operation::SetBlobTags)?;
    let pairs = form_urlencoded::parse(text.as_bytes());
    Tags::new(pairs.into_owned()).map_err(bad_tags)
}

/// The first and perhaps the last byte. Azure takes any other form for no range at all.
pub(super) fn range(text: &str) -> Option<(u64, Option<u64>)> {
    let (first, last) = text.strip_prefix("bytes=")?.split_once('-')?;
    let first = first.parse().ok()?;
    let last =
        if last.is_empty() { None } else { Some(last.parse().ok().filter(|&last| last >= first)?) };
    Some((first, last))
}

/// The hashes that a request claims for its content.
pub(super) struct Claims<'a> {
    pub(super) md5: Option<&'a str>,
    crc64: Option<&'a str>,
}

impl<'a> Claims<'a> {
    /// The first of `md5_names` that is there counts.
    pub(super) fn read(
        headers: &'a HeaderMap,
        md5_names: &[&str],
        crc64_name: &str,
    ) -> Result<Self, Error> {
        let md5 = md5_names.iter().find_map(|name| text(headers, name).transpose()).transpose()?;
        if md5.is_some_and(|md5| !BASE64_STANDARD.decode(md5).is_ok_and(|bytes| bytes.len() == 16))
        {
            return Err(Error::new(Code::InvalidMd5, "an MD5 is the base64 of 16 bytes, not hex"));
        }
        Ok(Self { md5, crc64: text(headers, crc64_name)? })
    }

    pub(super) fn of_body(headers: &'a HeaderMap) -> Result<Self, Error> {
        Self::read(headers, &["content-md5"], "x-ms-content-crc64")
    }

    pub(super) fn check(&self, found: &Hashes) -> Result<(), Error> {
        for (claimed, found, code, [theirs, ours]) in [
            (self.md5, &found.md5, Code::Md5Mismatch, ["UserSpecifiedMd5", "ServerCalculatedMd5"]),
            (
                self.crc64,
                &found.crc64,
                Code::Crc64Mismatch,
                ["UserSpecifiedCrc64", "ServerCalculatedCrc64"],
            ),
        ] {
            if let Some(claimed) = claimed.filter(|claimed| claimed != found) {
                let why =
                    format!("the request claims the hash {claimed}, and its content has {found}");
                return Err(Error::new(code, why).with(theirs, claimed).with(ours, found));
            }
        }
        Ok(())
    }
}
