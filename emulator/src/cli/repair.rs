//! `linarite repair`: saves what is whole in a damaged data folder, and reports the rest.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::{engine, world::World};

#[derive(Args)]
pub(super) struct Repair {
    /// The folder that holds `__linarite__`
    #[arg(short, long, value_name = "DIR", env = "LINARITE_LOCATION", default_value = ".")]
    location: PathBuf,
}

impl Repair {
    pub(super) fn run(self) -> Result<()> {
        let report = engine::repair(&World::real(), &self.location)?;
        let mut contents = format!("{} queues and {} messages", report.queues, report.messages);
        if report.containers > 0 {
            contents =
                format!("{} containers, {} blobs, {contents}", report.containers, report.blobs);
        }
        if report.tables > 0 {
            contents =
                format!("{} tables, {} entities, {contents}", report.tables, report.entities);
        }
        let Some(originals) = report.originals else {
            println!("Nothing to repair: {contents} are whole.");
            return Ok(());
        };
        for damage in report.damage {
            println!("Lost: {damage}");
        }
        for queue in report.adopted {
            println!("The record that created a queue is lost; its messages are now in {queue}");
        }
        for container in report.adopted_containers {
            println!(
                "The record that created a container is lost; its blobs are now in {container}"
            );
        }
        for table in report.adopted_tables {
            println!("The record that created a table is lost; its entities are now in {table}");
        }
        for blob in report.lost_blobs {
            println!("Lost: the content of the blob {blob:?}");
        }
        println!(
            "Saved {contents}. Where a lost record was a put, that message is gone; where it was a delete, the message is back."
        );
        println!("The original files are in {}", originals.display());
        Ok(())
    }
}
