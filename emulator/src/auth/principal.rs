//! Authentication: from a request's credentials to who is calling.

use hyper::header;

use super::{
    AuthOptions, Credentials, Request, Sas,
    bearer::{self, Identity},
    sas_check::{self, SasGrant},
    shared_key,
};
use crate::azure::{Code, Error, Policy, Timestamp};

/// Who is calling. What they may do is for [`super::authorize`] to say.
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
    let headers = &request.head.headers;
    let authorization = headers.get(header::AUTHORIZATION).map(|value| {
        let text = value.to_str().unwrap_or("");
        text.split_once(' ').unwrap_or((text, ""))
    });
    let bearer = || {
        let token = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer"));
        token.map(|(_, token)| bearer::verify(request, account, options, token, now)).transpose()
    };
    if request.query.get("sig").is_some() {
        let sas = Sas::new(request.query, request.scheme)?;
        let grant = sas_check::verify(&sas, request, account, options, bearer, policy, now)?;
        return Ok(Principal::Sas(grant.into()));
    }
    if let Some(identity) = bearer()? {
        return Ok(Principal::User(identity.into()));
    }
    let (lite, credential) = match authorization {
        Some(("SharedKey", credential)) => (false, credential),
        Some(("SharedKeyLite", credential)) => (true, credential),
        Some(_) => {
            let why =
                "The Authorization header must start with SharedKey, SharedKeyLite or Bearer.";
            return Err(Error::denied(Code::InvalidAuthenticationInfo, why));
        }
        None => return Ok(Principal::Anonymous),
    };
    shared_key::verify(request, account, lite, credential)?;
    shared_key::check_date(headers, options.strict.then_some(now))?;
    Ok(Principal::Owner)
}
