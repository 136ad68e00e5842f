//! Whether a request may do what it asks: credentials, public access, and the source of a copy.

use std::{net::IpAddr, sync::Arc};

use hyper::{StatusCode, header, http::request::Parts};

use crate::{
    accounts::Account,
    auth,
    auth::{AuthOptions, Principal, Request},
    azure,
    azure::{Address, Code, CommonHeaders, Error, Operation, Query, Timestamp, Version, cors},
    engine::Holdings,
    service::{Call, CopySource, Route, Service, Spec},
};

pub(super) fn request<'a, S: Service>(
    (head, common): (&'a Parts, &'a CommonHeaders<'a>),
    query: &'a Query<'a>,
    route: &'a S::Route,
    version: Version,
    peer: IpAddr,
    secure: bool,
) -> Request<'a> {
    let (resource, item) = (route.resource(), route.item().map(|name| &**name));
    Request { head, common, query, scheme: S::SAS, resource, item, version, peer, secure }
}

/// Authenticates, then authorizes.
pub(super) fn admit<S: Service>(
    service: &S,
    route: &S::Route,
    spec: &Spec,
    request: &Request<'_>,
    options: &AuthOptions,
    now: Timestamp,
) -> Result<Principal, Error> {
    let (keys, policy) = (service.account().credentials(), |id: &str| service.policy(route, id));
    let principal = auth::authenticate(request, keys, options, policy, now)?;
    if !(matches!(principal, Principal::Anonymous) && service.is_public(route)) {
        auth::permit(&principal, &service.account().roles, request, spec.operation, &spec.needs)?;
    }
    Ok(principal)
}

/// Finds the source of a copy as a request to read it would, and checks that it may be read.
pub(super) fn open_source<S: Service>(
    (address, holdings): (Address<'_>, Option<Arc<Holdings>>),
    select: fn(&Holdings) -> &S,
    CopySource { head, shares_credentials }: &CopySource,
    call: &Call<'_>,
    options: &AuthOptions,
) -> Result<(Arc<Holdings>, S::Route), Error> {
    let open = || {
        let unknown = || format!("there is no account '{:.64}'", address.account);
        let holdings = holdings.ok_or_else(|| Error::new(Code::ResourceNotFound, unknown()))?;
        let query = Query::parse(head.uri.query().unwrap_or(""));
        let route = S::route(head, address.resource, &query)?;
        let is_own = *shares_credentials
            && holdings.account.name() == call.account.name()
            && matches!(call.principal, Principal::Owner | Principal::User(_));
        let Request { version, peer, secure, .. } = *call.request;
        let common = CommonHeaders::of(&head.headers);
        let (request, spec) =
            (request::<S>((head, &common), &query, &route, version, peer, secure), route.spec());
        if is_own && query.get("sig").is_none() {
            auth::check_roles(call.principal, &call.account.roles, &request, spec.operation)?;
        } else {
            let now = call.account.commons.world.clock.now();
            admit(select(&holdings), &route, &spec, &request, options, now)?;
        }
        Ok((holdings, route))
    };
    open().map_err(|error: Error| {
        let code = match error.code.status() {
            StatusCode::NOT_FOUND => Code::CannotVerifyCopySource,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Code::CopySourceForbidden,
            _ => return error,
        };
        let need = match (error.code, call.principal) {
            (Code::AuthorizationPermissionMismatch, Principal::User(_)) => "cannot be read",
            _ => "must be public or carry a SAS that allows reading",
        };
        Error::explained(code, format!("the source {need}: {}", error.why))
    })
}

/// Any web page can sign a SAS with the public key, and so feed a trigger.
pub(super) fn refuse_foreign_page(
    principal: &Principal,
    request: &Request<'_>,
    spec: &Spec,
    account: &Account,
) -> Result<(), Error> {
    let Parts { headers, method, .. } = request.head;
    let is_allowed = |rules: &_| {
        cors::matching_rule(rules, azure::header(headers, header::ORIGIN), method.as_str())
            .is_some()
    };
    if matches!(principal, Principal::Sas(grant) if grant.forgeable)
        // A page may link to a blob or show it, but cannot read it without a CORS rule.
        && spec.operation != Operation::GetBlob
        && cors::is_cross_site(headers)
        && !account.with_cors(request.scheme.service, is_allowed)
    {
        let why = "A page of another site sent a SAS that is signed with the public development key. \
            Add a CORS rule for its origin and method if the page is yours.";
        return Err(Error::denied(Code::AuthorizationFailure, why));
    }
    Ok(())
}

pub(super) fn refuse_secondary_write(address: &Address<'_>, spec: &Spec) -> Result<(), Error> {
    if address.secondary && spec.writes {
        let why =
            format!("{} is a write, and the secondary endpoint is read-only.", spec.operation);
        return Err(Error::denied(Code::InsufficientAccountPermissions, why));
    }
    Ok(())
}
