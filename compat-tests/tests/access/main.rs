//! Every way in: keys, shared access signatures, bearer tokens, roles, HTTPS and CORS.

mod bearer;
mod cors;
mod delegation;
mod https;
mod identity;
mod permissions;
mod policies;
mod roles;
mod secrets;
mod shared_key;
mod signatures;
mod support;
