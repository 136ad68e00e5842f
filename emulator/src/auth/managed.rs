//! The managed identity: the tokens that we issue for it, and the roles that it has.

use std::time::Duration;

use base64::prelude::*;
use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::json;
use subtle::ConstantTimeEq;

use super::{
    Credentials, Key, Request,
    role_use::{Need, RoleUse},
    roles::{Assignment, Role},
};
use crate::azure::{Code, Error, Operation, Timestamp};

pub(super) const TENANT_ID: &str = "7b0f1c52-3a44-4d1e-9c6b-11a41217e001";
pub(super) const OBJECT_ID: &str = "7b0f1c52-3a44-4d1e-9c6b-11a41217e002";
pub(crate) const CLIENT_ID: &str = "7b0f1c52-3a44-4d1e-9c6b-11a41217e003";
/// As on the platform.
const TOKEN_LIFE: Duration = Duration::from_hours(24);

/// Variables that come before a managed identity in the credential chain, or select another kind.
pub(crate) const SIGN_IN_VARIABLES: [&str; 12] = [
    "AZURE_CLIENT_SECRET",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "AZURE_CLIENT_CERTIFICATE_PASSWORD",
    "AZURE_USERNAME",
    "AZURE_PASSWORD",
    "AZURE_FEDERATED_TOKEN_FILE",
    "AZURE_POD_IDENTITY_AUTHORITY_HOST",
    "IDENTITY_SERVER_THUMBPRINT",
    "IMDS_ENDPOINT",
    "MSI_ENDPOINT",
    "MSI_SECRET",
    "AzureWebJobsStorage__clientSecret",
];

/// One for a server. Its secrets come from the accounts' keys, so that the tokens which clients
/// cache, and a file with its variables, outlive a restart.
pub(crate) struct ManagedIdentity {
    signing_key: Key,
    /// What a request for a token must carry.
    pub(crate) header: String,
    /// Whether anyone could work out its secrets.
    pub(crate) is_public: bool,
    /// What it has on an account that is given no others.
    usual_roles: Vec<Assignment>,
    /// In all accounts, also those that have been reset or removed.
    used: Mutex<RoleUse>,
}

/// The identity's standing in one account. As on Azure, a token says nothing of it.
#[derive(Default)]
pub(crate) struct AccountRoles {
    assigned: Option<Vec<Assignment>>,
    pub(crate) used: RoleUse,
}

impl AccountRoles {
    pub(crate) fn assign(&mut self, roles: Vec<Assignment>) {
        self.assigned = Some(roles);
    }

    /// With none, it may do everything.
    pub(crate) fn assigned<'a>(&'a self, identity: &'a ManagedIdentity) -> &'a [Assignment] {
        self.assigned.as_ref().unwrap_or(&identity.usual_roles)
    }
}

impl ManagedIdentity {
    pub(crate) fn new(accounts: &[Credentials], usual_roles: Vec<Assignment>) -> Self {
        // No string to sign starts with `[`, so no signature can double as one of these.
        let derive = |purpose: &str| {
            let keys = accounts.iter().flat_map(|account| &account.keys);
            keys.fold(purpose.to_owned(), |text, key| {
                key.sign(json!([text]).to_string().as_bytes())
            })
        };
        Self {
            signing_key: derive("tokens").parse().expect("a signature is base64"),
            header: url_safe(&derive("token endpoint")),
            is_public: accounts.iter().all(Credentials::is_public),
            usual_roles,
            used: Mutex::default(),
        }
    }

    pub(crate) fn is_header(&self, sent: &str) -> bool {
        sent.as_bytes().ct_eq(self.header.as_bytes()).into()
    }

    /// Gives a token and its expiry.
    pub(crate) fn issue(&self, audience: &str, now: Timestamp) -> (String, Timestamp) {
        let (start, expiry) = (now.seconds(), now + TOKEN_LIFE);
        let claims = json!({
            "aud": audience,
            "iss": format!("https://sts.windows.net/{TENANT_ID}/"),
            "iat": start,
            // Allows for a clock that is set back a little.
            "nbf": start - 300,
            "exp": expiry.seconds(),
            "appid": CLIENT_ID,
            "idtyp": "app",
            "oid": OBJECT_ID,
            "sub": OBJECT_ID,
            "tid": TENANT_ID,
        });
        let parts = [json!({"alg": "HS256", "typ": "JWT"}), claims];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        (format!("{signed}.{}", self.signature(&signed)), expiry)
    }

    pub(super) fn has_signed(&self, token: &str) -> bool {
        let (signed, signature) = token.rsplit_once('.').unwrap_or_default();
        self.signature(signed).as_bytes().ct_eq(signature.as_bytes()).into()
    }

    fn signature(&self, signed: &str) -> String {
        url_safe(&self.signing_key.sign(signed.as_bytes()))
    }

    /// Notes what the request needs, whether or not it is allowed.
    pub(super) fn authorize(
        &self,
        account: &Mutex<AccountRoles>,
        request: &Request<'_>,
        operation: Operation,
    ) -> Result<(), Error> {
        let (service, account) = (request.scheme.service, &mut *account.lock());
        self.used.lock().note(service, operation, request.resource);
        account.used.note(service, operation, request.resource);
        let (assigned, roles) = (account.assigned(self), Role::allowing(service, operation));
        let resource = request.resource.map(|name| &**name);
        if assigned.is_empty() || assigned.iter().any(|each| each.allows(roles, resource)) {
            return Ok(());
        }
        let place = resource.map_or("the account".into(), |name| {
            format!("the {} {name} or its account", service.resource_noun())
        });
        let why = if roles.is_empty() {
            format!(
                "No built-in data role allows {operation}. It needs a key, or a role that manages the account."
            )
        } else {
            let (roles, assigned) =
                (roles.iter().join(" or "), assigned.iter().take(20).join(", "));
            format!("{operation} needs the role {roles} on {place}. The identity has {assigned}.")
        };
        Err(Error::denied(Code::AuthorizationPermissionMismatch, why))
    }

    /// Of the whole run.
    pub(crate) fn needs(&self) -> Vec<Need> {
        self.used.lock().needs()
    }
}

fn url_safe(base64: &str) -> String {
    base64.trim_end_matches('=').replace('+', "-").replace('/', "_")
}
