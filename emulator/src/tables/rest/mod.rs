//! The Table service over REST: routes, operations, and their JSON and multipart forms.

mod answer;
mod continuation;
mod entities;
mod multipart;
mod operations;
mod queries;
mod refusal;
mod route;
mod specs;
mod transaction;
mod wishes;

pub(crate) use self::operations::TableService;
