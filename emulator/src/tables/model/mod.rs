//! One table as pure data, with Azure's rules for it. Time is an argument.

mod entity;
mod filter;
mod filter_syntax;
mod key;
mod name;
mod scan;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use self::{
    entity::{Entity, Properties, Property},
    filter::Filter,
    filter_syntax::quoted,
    key::{Key, KeyRange},
    name::TableName,
    scan::{Page, Scan},
    table::{Action, Change, Condition, Entities, Table, Write},
    value::Value,
};
