//! Authentication: from a request's credentials to who is calling.

use hyper::header::HeaderValue;

use super::{
    AuthOptions, Credentials, Request, Sas,
    bearer::{self, Identity},
    sas_check::{self, SasGrant},
    shared_key,
};
use crate::azure::{Code, Error, Policy, Timestamp};

/// Who is calling. What they may do is for [`super::permit`] to say.
pub(crate) enum Principal {
    Anonymous,
    /// Holds a key of the account.
    Owner,
    Sas(Box<SasGrant>),
    User(Box<Identity>),
}

/// Checks a request's credentials. `now` is real time, since that is what clients sign with.
pub(crate) fn authenticate(
    request: &Request<'_>,
    account: &Credentials,
    options: &AuthOptions,
    policy: impl FnOnce(&str) -> Option<Policy>,
    now: Timestamp,
) -> Result<Principal, Error> {
    let authorization = request.common.authorization;
    let bearer = || {
        let token =
            authorization.map(words).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer"));
        let token = token.map(|(_, token)| str::from_utf8(token).expect("it is ASCII"));
        token.map(|token| bearer::verify(request, account, options, token, now)).transpose()
    };
    if request.query.get("sig").is_some() {
        let sas = Sas::new(request.query, request.scheme)?;
        let grant = sas_check::verify(&sas, request, account, options, bearer, policy, now)?;
        return Ok(Principal::Sas(grant.into()));
    }
    let Some(authorization) = authorization else { return Ok(Principal::Anonymous) };
    let (lite, credential) = match words(authorization) {
        (b"SharedKey", credential) => (false, credential),
        (b"SharedKeyLite", credential) => (true, credential),
        _ => {
            let why =
                "The Authorization header must start with SharedKey, SharedKeyLite or Bearer.";
            let unknown = || Error::denied(Code::InvalidAuthenticationInfo, why);
            return Ok(Principal::User(bearer()?.ok_or_else(unknown)?.into()));
        }
    };
    shared_key::verify(request, account, lite, credential)?;
    shared_key::check_date(request, options.strict.then_some(now))?;
    Ok(Principal::Owner)
}

/// The scheme and what follows it; neither unless the header is ASCII.
#[inline]
fn words(authorization: &HeaderValue) -> (&[u8], &[u8]) {
    let bytes = Some(authorization.as_bytes()).filter(|bytes| bytes.is_ascii()).unwrap_or(b"");
    let blank = bytes.iter().position(|&byte| byte == b' ');
    blank.map_or((bytes, b""), |blank| (&bytes[..blank], &bytes[blank + 1..]))
}
