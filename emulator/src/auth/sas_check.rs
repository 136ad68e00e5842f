//! Verifies a shared access signature: service, account or user delegation.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use itertools::Itertools;

use super::{
    AuthOptions, Credentials, Identity, Key, ManagedIdentity, Request, Sas, delegation,
    managed::{OBJECT_ID, TENANT_ID},
    sas::{Kind, failed, malformed},
};
use crate::azure::{Code, Error, Policy, ServiceKind, Timestamp};

/// What a valid SAS allows.
pub(crate) struct SasGrant {
    pub(super) scope: SasScope,
    pub(super) permissions: String,
    /// Whether it is signed with the public key, as anyone could have done.
    pub(crate) forgeable: bool,
    /// Set if it is signed with a key delegated to our identity, whose roles then limit it.
    pub(super) signer: Option<Arc<ManagedIdentity>>,
}

impl SasGrant {
    pub(crate) fn permits(&self, letter: char) -> bool {
        self.permissions.contains(letter)
    }

    /// Whether it is for one resource, and so signs the headers that it asks of an answer.
    pub(crate) fn is_for_resource(&self) -> bool {
        matches!(self.scope, SasScope::Resource { .. })
    }
}

pub(super) enum SasScope {
    Account {
        services: String,
        resource_types: String,
    },
    /// The one that it names, or else the one that the request is for.
    Resource {
        named: Option<String>,
    },
}

/// Checks all but what the SAS permits.
pub(super) fn verify(
    sas: &Sas<'_>,
    request: &Request<'_>,
    account: &Credentials,
    options: &AuthOptions,
    bearer: impl FnOnce() -> Result<Option<Identity>, Error>,
    policy: impl FnOnce(&str) -> Option<Policy>,
    now: Timestamp,
) -> Result<SasGrant, Error> {
    for name in ["si", "sip", "spr"] {
        if sas.field(name).is_some() && !sas.signs(name) {
            return Err(malformed(&format!("a SAS of this kind and version has no {name}")));
        }
    }
    let needs_kind = sas.service == ServiceKind::Blob && sas.kind != Kind::Account;
    if needs_kind && !matches!(sas.field("sr"), Some("b" | "c")) {
        return Err(malformed("sr must be b for a blob, or c for a container"));
    }
    let key = check_signature(sas, request, account)?;
    let Policy { start, expiry, permission, .. } = terms(sas, policy)?;
    let expiry = expiry.ok_or_else(|| malformed("there is no expiry time (se)"))?;
    let permission = permission.ok_or_else(|| malformed("there are no permissions (sp)"))?;
    check_time_frame("", start, expiry, now)?;
    if sas.kind == Kind::Delegation {
        let (start, expiry) = (sas.time("skt")?, sas.time("ske")?.unwrap_or_default());
        check_time_frame("key ", start, expiry, now)?;
        check_user(sas, bearer)?;
    }
    check_protocol(sas, request.secure)?;
    check_address(sas, request.peer)?;
    let letters = |name| sas.field(name).unwrap_or("").to_owned();
    let scope = match sas.kind {
        Kind::Account => {
            SasScope::Account { services: letters("ss"), resource_types: letters("srt") }
        }
        Kind::Service | Kind::Delegation => SasScope::Resource { named: sas.named.clone() },
    };
    let is_delegated = |_: &&_| {
        sas.kind == Kind::Delegation
            && [sas.field("skoid"), sas.field("sktid")] == [Some(OBJECT_ID), Some(TENANT_ID)]
    };
    let signer = options.identity.as_ref().filter(is_delegated).cloned();
    Ok(SasGrant { scope, permissions: permission, forgeable: key.is_public(), signer })
}

fn check_signature<'k>(
    sas: &Sas<'_>,
    request: &Request<'_>,
    account: &'k Credentials,
) -> Result<&'k Key, Error> {
    let resource = request.resource.map(|name| &**name);
    let text = sas.string_to_sign(&account.name, resource, request.item, &request.head.headers);
    let signature = sas.field("sig").unwrap_or("");
    for key in &account.keys {
        let derived =
            (sas.kind == Kind::Delegation).then(|| delegation_key(sas, &account.name, key));
        if derived
            .transpose()?
            .as_ref()
            .unwrap_or(key)
            .signed(text.as_bytes(), signature.as_bytes())
        {
            return Ok(key);
        }
    }
    let hint = if signature.contains(' ') {
        "A + in sig must be sent as %2B. ".into()
    } else if sas.kind != Kind::Account && sas.named.is_none() && request.resource.is_none() {
        format!("This SAS is for one {}, and the URL names none. ", sas.service.resource_noun())
    } else if sas.is_for_item() && request.item.is_none() {
        "This SAS is for one blob (sr=b), and the URL names none. ".into()
    } else {
        String::new()
    };
    Err(failed(format!("Signature did not match. {hint}String to sign used was {text}")))
}

/// Start, expiry and permissions, each from either the URL or the stored policy.
fn terms(sas: &Sas<'_>, policy: impl FnOnce(&str) -> Option<Policy>) -> Result<Policy, Error> {
    fn either<T>(name: &str, url: Option<T>, policy: Option<T>) -> Result<Option<T>, Error> {
        if url.is_some() && policy.is_some() {
            let why = format!("{name} is set both in the URL and in the stored access policy.");
            return Err(failed(why));
        }
        Ok(url.or(policy))
    }
    let stored = match sas.field("si") {
        None => Policy::default(),
        Some(id) => policy(id).ok_or_else(|| {
            failed(format!(
                "SAS identifier cannot be found for specified signed identifier: \
                 the {} has no policy '{id}'.",
                sas.service.resource_noun()
            ))
        })?,
    };
    let letters = sas.field("sp");
    if sas.kind != Kind::Account {
        check_letters(letters.unwrap_or(""), sas.service)?;
    }
    Ok(Policy {
        start: either("st", sas.time("st")?, stored.start)?,
        expiry: either("se", sas.time("se")?, stored.expiry)?,
        permission: either("sp", letters.map(str::to_owned), stored.permission)?,
        id: stored.id,
    })
}

fn check_letters(letters: &str, service: ServiceKind) -> Result<(), Error> {
    let (known, ordered) = (service.policy_letters(), service.ordered_letters());
    let mut order = ordered.chars();
    let fits = |c| if ordered.contains(c) { order.contains(&c) } else { known.contains(c) };
    if letters.chars().all(fits) {
        return Ok(());
    }
    Err(malformed(&format!("sp must be some of the letters {known}, in that order")))
}

fn check_protocol(sas: &Sas<'_>, secure: bool) -> Result<(), Error> {
    match sas.field("spr") {
        Some("https") if !secure => Err(Error::denied(
            Code::AuthorizationProtocolMismatch,
            "The SAS allows only HTTPS (spr=https), and the request came over HTTP.",
        )),
        None | Some("https" | "https,http" | "http,https") => Ok(()),
        Some(_) => Err(malformed("spr must be https or https,http")),
    }
}

fn check_address(sas: &Sas<'_>, peer: IpAddr) -> Result<(), Error> {
    let Some(range) = sas.field("sip") else { return Ok(()) };
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let (Ok(first), Ok(last)) = (first.parse::<Ipv4Addr>(), last.parse::<Ipv4Addr>()) else {
        return Err(malformed("sip must be an IPv4 address or a range of them"));
    };
    if matches!(peer, IpAddr::V4(peer) if (first..=last).contains(&peer)) {
        return Ok(());
    }
    let why = format!("The SAS allows only sip={range}, and the request came from {peer}.");
    Err(Error::source_ip_mismatch(peer, why))
}

/// `of` is empty for the SAS's own times.
fn check_time_frame(
    of: &str,
    start: Option<Timestamp>,
    expiry: Timestamp,
    now: Timestamp,
) -> Result<(), Error> {
    let start = start.unwrap_or(now);
    if (start..=expiry).contains(&now) {
        return Ok(());
    }
    let (from, until, current) = (start.http(), expiry.http(), now.http());
    // Both wordings are Azure's. The first puzzles those who gave no start time.
    Err(failed(if expiry < start {
        let hint = if expiry < now { ". It has expired." } else { "" };
        format!(
            "Signed {of}expiry time [{until}] must be after signed {of}start time [{from}]{hint}"
        )
    } else {
        format!(
            "Signature not valid in the specified {of}time frame: \
             Start [{from}] - Expiry [{until}] - Current [{current}]"
        )
    }))
}

/// The key that a SAS claims to be signed with.
fn delegation_key(sas: &Sas<'_>, account: &str, key: &Key) -> Result<Key, Error> {
    // SDKs parse the key's times and spell them anew.
    let time =
        |name| sas.time(name).map(|time| time.map(Timestamp::iso_seconds).unwrap_or_default());
    let (start, expiry) = (time("skt")?, time("ske")?);
    let [object, tenant, service, version, user_tenant] =
        ["skoid", "sktid", "sks", "skv", "skdutid"].map(|name| sas.field(name).unwrap_or(""));
    Ok(delegation::derive(
        account,
        key,
        [object, tenant, &start, &expiry, service, version, user_tenant],
    ))
}

/// A SAS with `sduoid` works only together with that user's own token, and a key that was issued
/// for the users of a tenant (`skdutid`) signs no other kind.
fn check_user(
    sas: &Sas<'_>,
    bearer: impl FnOnce() -> Result<Option<Identity>, Error>,
) -> Result<(), Error> {
    let Some(user) = sas.field("sduoid") else {
        let Some(tenant) = sas.field("skdutid") else { return Ok(()) };
        let why =
            format!("The key is for users of tenant {tenant}, but the SAS names none (sduoid).");
        return Err(Error::denied(Code::AuthenticationFailed, why));
    };
    let tenant = sas.field("skdutid").or(sas.field("sktid")).unwrap_or("");
    let found = match bearer()? {
        Some(token) if token.object_id == user && token.tenant_id == tenant => return Ok(()),
        Some(token) => format!("the token is for {} of {}", token.object_id, token.tenant_id),
        None => "the request has no bearer token".into(),
    };
    let why = format!("The SAS is bound to user {user} of tenant {tenant}, but {found}.");
    Err(Error::denied(Code::AuthenticationFailed, why))
}
