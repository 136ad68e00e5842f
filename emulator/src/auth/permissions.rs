//! Authorization: a principal against what an operation needs.

use itertools::Itertools;
use parking_lot::Mutex;

use super::{
    AccountRoles, Identity, Principal, Request,
    sas_check::{SasGrant, SasScope},
};
use crate::azure::{Code, Error, Operation, ServiceKind, Version};

/// What an operation asks of each kind of principal. For a user, see [`check_roles`].
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// Whether a key of the account will do.
    pub(crate) owner: bool,
    /// Whether the body says what the operation is on. The gateway then only authenticates, and the
    /// service calls [`permit`].
    pub(crate) is_in_body: bool,
    /// The `sp` letters, one of which a SAS for the resource must have; `None` if none can do it.
    /// With a `+`, it needs one from each side.
    pub(crate) resource_sas: Option<&'static str>,
    /// The `srt` letter of an account SAS, and the `sp` letters of which one is enough.
    pub(crate) account_sas: Option<(&'static str, &'static str)>,
}

impl Needs {
    pub(crate) const NO_SAS: Self =
        Self { owner: true, is_in_body: false, resource_sas: None, account_sas: None };
    pub(crate) const IN_BODY: Self = Self { is_in_body: true, ..Self::NO_SAS };
    pub(crate) const USER: Self = Self { owner: false, ..Self::NO_SAS };

    /// An account SAS with this `srt` letter and one of these `sp` letters will do.
    pub(crate) const fn account_sas(resource_type: &'static str, letters: &'static str) -> Self {
        Self { account_sas: Some((resource_type, letters)), ..Self::NO_SAS }
    }

    /// A SAS for the resource, with one of the same `sp` letters, will do as well.
    pub(crate) const fn any_sas(resource_type: &'static str, letters: &'static str) -> Self {
        Self { resource_sas: Some(letters), ..Self::account_sas(resource_type, letters) }
    }
}

/// Checks the principal's own limits, and then its roles.
#[inline]
pub(crate) fn permit(
    principal: &Principal,
    roles: &Mutex<AccountRoles>,
    request: &Request<'_>,
    operation: Operation,
    needs: &Needs,
) -> Result<(), Error> {
    if needs.is_in_body && !matches!(principal, Principal::Anonymous) {
        return Ok(());
    }
    authorize(principal, request, operation, needs)?;
    check_roles(principal, roles, request, operation)
}

#[inline]
fn authorize(
    principal: &Principal,
    request: &Request<'_>,
    operation: Operation,
    needs: &Needs,
) -> Result<(), Error> {
    match principal {
        Principal::Anonymous => Err(anonymous(request)),
        Principal::Owner if needs.owner => Ok(()),
        Principal::Owner | Principal::User(_) => user(principal, operation).map(drop),
        Principal::Sas(grant) => check_sas(grant, request, operation, needs),
    }
}

/// Only the managed identity has roles; any other user may do anything.
#[inline]
pub(crate) fn check_roles(
    principal: &Principal,
    roles: &Mutex<AccountRoles>,
    request: &Request<'_>,
    operation: Operation,
) -> Result<(), Error> {
    let identity = match principal {
        Principal::Anonymous | Principal::Owner => &None,
        Principal::Sas(grant) => &grant.signer,
        Principal::User(user) => &user.managed,
    };
    identity.as_ref().map_or(Ok(()), |identity| identity.authorize(roles, request, operation))
}

/// The user who is calling, for an operation that needs one.
pub(crate) fn user(principal: &Principal, operation: Operation) -> Result<&Identity, Error> {
    match principal {
        Principal::User(identity) => Ok(identity),
        _ => Err(Error::denied(
            Code::AuthenticationFailed,
            format!("{operation} needs a bearer token."),
        )),
    }
}

fn check_sas(
    grant: &SasGrant,
    request: &Request<'_>,
    operation: Operation,
    needs: &Needs,
) -> Result<(), Error> {
    let service = request.scheme.service;
    let closed = |kind: &str| {
        Error::denied(Code::AuthorizationFailure, format!("No {kind} SAS allows {operation}."))
    };
    let require = |code, field: &str, has: &str, any_of: &str| {
        if any_of.chars().any(|letter| has.contains(letter)) {
            return Ok(());
        }
        let wanted = any_of.chars().map(|letter| format!("'{letter}'")).join(" or ");
        let why = format!("{operation} needs {wanted} in {field}, and the SAS has {field}={has}.");
        Err(Error::denied(code, why))
    };
    let letters = match &grant.scope {
        SasScope::Account { services, resource_types } => {
            require(Code::AuthorizationServiceMismatch, "ss", services, service.letter())?;
            let (resource_type, letters) = needs.account_sas.ok_or_else(|| closed("account"))?;
            require(Code::AuthorizationResourceTypeMismatch, "srt", resource_types, resource_type)
                .map_err(|refusal| refusal.with_cause_as("ExtendedErrorDetail"))?;
            letters
        }
        SasScope::Resource { named } => {
            let (noun, asked) = (service.resource_noun(), request.resource.map_or("", |name| name));
            let letters = needs.resource_sas.ok_or_else(|| closed(noun))?;
            if let Some(named) = named.as_ref().filter(|&named| named != asked) {
                let why = format!("The SAS is for the {noun} {named:.64}, not for {asked}.");
                return Err(Error::denied(Code::AuthorizationFailure, why));
            }
            letters
        }
    };
    letters.split('+').try_for_each(|any_of| {
        require(Code::AuthorizationPermissionMismatch, "sp", &grant.permissions, any_of)
    })
}

fn anonymous(request: &Request<'_>) -> Error {
    let why = "The request has neither an Authorization header nor a SAS signature (sig).";
    let hides = if request.head.headers.contains_key("x-ms-version") {
        request.version < Version::BEARER_CHALLENGE
    } else {
        // A browser that follows a link to a private blob.
        request.scheme.service == ServiceKind::Blob
    };
    if hides {
        Error::new(Code::ResourceNotFound, why)
    } else {
        Error::denied(Code::NoAuthenticationInformation, why)
    }
}
