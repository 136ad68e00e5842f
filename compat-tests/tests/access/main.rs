//! Every way in: keys, shared access signatures, bearer tokens, HTTPS and CORS.

mod bearer;
mod cors;
mod delegation;
mod https;
mod permissions;
mod policies;
mod secrets;
mod shared_key;
mod signatures;
mod support;
