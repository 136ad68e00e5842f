//! The one way that every Azure request takes, whichever service it is for.

mod access_log;
mod admission;
mod pipeline;
mod respond;
mod tokens;

pub(crate) use self::{pipeline::Gateway, tokens::answer_token_request};
