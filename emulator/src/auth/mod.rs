//! Who is calling, and whether they may: keys, connection strings, `SharedKey`, SAS, bearer
//! tokens and roles. Each service says how its SAS is signed and what its operations need. No I/O.

mod bearer;
mod connection_string;
pub(crate) mod delegation;
mod key;
mod managed;
mod options;
mod permissions;
mod principal;
mod request;
mod role_use;
mod roles;
mod sas;
mod sas_check;
mod shared_key;

pub(crate) use self::{
    bearer::{Identity, challenge, is_for_storage},
    connection_string::{
        ConnectionString, DEVELOPMENT_BLOB_PORT, DEVELOPMENT_PORT, DEVELOPMENT_TABLE_PORT,
    },
    key::{Credentials, DEVELOPMENT_ACCOUNT, Key, Origins},
    managed::{AccountRoles, CLIENT_ID, ManagedIdentity, SIGN_IN_VARIABLES},
    options::AuthOptions,
    permissions::{Needs, check_roles, permit, user},
    principal::{Principal, authenticate},
    request::Request,
    role_use::Need,
    roles::Assignment,
    sas::{Sas, SasScheme},
    shared_key::Signed,
};
