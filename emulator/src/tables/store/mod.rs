//! An account's tables in memory and in records: the only way to change them.

mod catalog;
mod image;
mod records;
mod staging;

pub(crate) use self::{
    catalog::{Rejected, TableStore},
    image::TablesImage,
};
