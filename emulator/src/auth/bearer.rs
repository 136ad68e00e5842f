//! Bearer tokens: our own, whose signature is checked, and others at Azurite's `basic` level, of
//! which only the claims are.

use std::sync::Arc;

use base64::prelude::*;
use hyper::{HeaderMap, header::AUTHORIZATION};
use serde_json::Value;
use uuid::Uuid;

use super::{AuthOptions, Credentials, ManagedIdentity, Request, managed::TENANT_ID};
use crate::{
    azure,
    azure::{Code, Error, ServiceKind, Timestamp, Version},
};

/// The id of a user or tenant that no token names.
const NIL_ID: &str = "00000000-0000-0000-0000-000000000000";
const STORAGE_AUDIENCES: [&str; 2] =
    ["https://storage.azure.com", "e406a681-f3d4-42a8-90b6-c2b029497af1"];
const CLOUD_SUFFIXES: [&str; 4] =
    ["core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net", "core.cloudapi.de"];
const ISSUERS: [&str; 4] = [
    "https://sts.windows.net/",
    "https://sts.microsoftonline.de/",
    "https://sts.chinacloudapi.cn/",
    "https://sts.windows-ppe.net/",
];

/// Whom a token is for.
pub(crate) struct Identity {
    pub(super) object_id: String,
    pub(super) tenant_id: String,
    /// Set if it is ours, and so subject to roles.
    pub(super) managed: Option<Arc<ManagedIdentity>>,
}

pub(super) fn verify(
    request: &Request<'_>,
    account: &Credentials,
    options: &AuthOptions,
    token: &str,
    now: Timestamp,
) -> Result<Identity, Error> {
    let challenges = request.version >= Version::BEARER_CHALLENGE;
    let refuse = |older: Code, why: String| {
        Error::denied(if challenges { Code::InvalidToken } else { older }, why)
    };
    if !options.oauth && options.identity.is_none() {
        let why = "Bearer tokens are off. Start the emulator with --identity, or with --oauth basic and HTTPS.";
        return Err(refuse(Code::AuthenticationFailed, why.into()));
    }
    if !request.secure {
        let why = "Bearer tokens need HTTPS. Start the emulator with --tls or --cert.";
        return Err(Error::denied(Code::AuthenticationFailed, why));
    }
    if request.version < Version::BEARER {
        let why = format!("Bearer tokens need x-ms-version {} or later.", Version::BEARER);
        return Err(Error::denied(Code::AuthenticationFailed, why));
    }
    let claims = claims(token)
        .ok_or_else(|| refuse(Code::InvalidAuthenticationInfo, "The token is not a JWT.".into()))?;
    let is_meant = |_: &_| !options.oauth || claims["tid"] == TENANT_ID;
    let managed = options.identity.clone().filter(is_meant);
    if let Some(identity) = &managed {
        check_origin(identity, account, token)
            .map_err(|why| refuse(Code::AuthenticationFailed, why.into()))?;
    }
    check(&claims, &account.name, request.scheme.service, now)
        .map_err(|why| refuse(Code::AuthenticationFailed, why))?;
    let id = |name: &str| claims[name].as_str().unwrap_or(NIL_ID).to_owned();
    Ok(Identity { object_id: id("oid"), tenant_id: id("tid"), managed })
}

fn check_origin(
    identity: &ManagedIdentity,
    account: &Credentials,
    token: &str,
) -> Result<(), &'static str> {
    if !identity.has_signed(token) {
        Err("Signature validation failed. The token was changed, or is not from this server's \
             IDENTITY_ENDPOINT.")
    } else if identity.is_public && !account.is_public() {
        Err("Anyone can get this token, as the server started with only the public key, so it \
             opens no account with a private one.")
    } else {
        Ok(())
    }
}

/// Whether a token for this audience could open some storage account.
pub(crate) fn is_for_storage(audience: &str) -> bool {
    let host = audience.strip_prefix("https://").unwrap_or("");
    let account = host.split('.').next().unwrap_or("");
    ServiceKind::ALL.into_iter().any(|service| fits(audience, account, service))
}

fn fits(audience: &str, account: &str, service: ServiceKind) -> bool {
    let audience = audience.strip_suffix('/').unwrap_or(audience);
    let suffix = audience.strip_prefix(&format!("https://{account}.{service}."));
    STORAGE_AUDIENCES.contains(&audience) || suffix.is_some_and(|s| CLOUD_SUFFIXES.contains(&s))
}

/// Sent with every 401. SDKs answer it by asking this tenant for a new token, so it names the
/// tenant of the refused one: a real credential can sign in to no other.
pub(crate) fn challenge(request: &HeaderMap) -> String {
    let token =
        azure::header(request, AUTHORIZATION).and_then(|value| claims(value.split_once(' ')?.1));
    let tenant = token.and_then(|claims| claims["tid"].as_str()?.parse::<Uuid>().ok());
    format!(
        "Bearer authorization_uri=https://login.microsoftonline.com/{}/oauth2/authorize resource_id={}",
        tenant.unwrap_or_default(),
        STORAGE_AUDIENCES[0]
    )
}

fn claims(token: &str) -> Option<Value> {
    let [_, payload, _] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    let json = BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?;
    serde_json::from_slice(&json).ok().filter(Value::is_object)
}

fn check(
    claims: &Value,
    account: &str,
    service: ServiceKind,
    now: Timestamp,
) -> Result<(), String> {
    let time = |name: &str| {
        #[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
        let millis = claims[name].as_f64().map(|seconds| (seconds * 1000.0) as i64);
        let missing = || format!("Lifetime validation failed. The token has no '{name}' claim.");
        millis.map(Timestamp::from_millis).ok_or_else(missing)
    };
    time("iat")?;
    let (start, expiry) = (time("nbf")?, time("exp")?);
    if now < start {
        return Err(format!(
            "Lifetime validation failed. The token is not valid before {}.",
            start.http()
        ));
    }
    if now > expiry {
        return Err(format!("Lifetime validation failed. The token expired at {}.", expiry.http()));
    }
    let issuer = claims["iss"].as_str().unwrap_or("");
    if !ISSUERS.iter().any(|known| issuer.starts_with(known)) {
        return Err(format!(
            "Issuer validation failed. Issuer did not match. The token has '{issuer:.200}'; \
             expected {}TENANT/.",
            ISSUERS[0]
        ));
    }
    let audience = &claims["aud"];
    let all = audience.as_array().map_or(std::slice::from_ref(audience), Vec::as_slice);
    if !all.iter().filter_map(Value::as_str).any(|each| fits(each, account, service)) {
        return Err(format!(
            "Audience validation failed. Audience did not match. The token has {:.200}; expected {}.",
            audience.to_string(),
            STORAGE_AUDIENCES[0]
        ));
    }
    Ok(())
}
