//! A closed-loop load generator for a storage emulator on 127.0.0.1. It prints one line of JSON.

mod client;
mod tables;
mod worker;

use std::{
    cell::RefCell,
    path::PathBuf,
    rc::Rc,
    time::{Duration, SystemTime},
};

use clap::{Parser, ValueEnum, value_parser};
use serde_json::json;
use tokio::{
    task::{LocalSet, spawn_local},
    time::{Instant, timeout},
};

use crate::{
    client::Client,
    worker::{Run, Worker},
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The limit on each untimed phase: connecting, finishing requests in flight, the final check.
const GRACE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Workload {
    /// Put messages
    Put,
    /// Put, get and delete
    Cycle,
    /// Get 32 and delete each, until the queue is empty
    Drain,
    /// Put blobs, into containers in place of queues
    Upload,
    /// Get the blobs that as many uploads have put
    Download,
    /// Insert entities, a hundred in each partition, into a table in place of queues
    Insert,
    /// The same, with each partition as one transaction
    Transact,
    /// Get single entities, from the first PARTITIONS
    Read,
    /// Get all of a partition, from the first PARTITIONS
    Query,
    /// Look through the table for a value that no entity has
    Scan,
}

#[derive(Parser)]
struct Options {
    workload: Workload,
    #[arg(long)]
    port: u16,
    /// Speak HTTPS, trusting this PEM file
    #[arg(long)]
    certificate: Option<PathBuf>,
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u16).range(1..=10_000))]
    connections: u16,
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..=10_000))]
    queues: u16,
    /// The queues are PREFIX-0, PREFIX-1 and so on
    #[arg(long, default_value = "load")]
    prefix: String,
    /// Bytes of text in a message, or in a blob
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u32).range(32..=65_536))]
    size: u32,
    /// Hide each new message for this many seconds
    #[arg(long, default_value_t = 0)]
    delay: u32,
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=600))]
    seconds: u64,
    #[arg(long, default_value_t = 10)]
    partitions: usize,
    /// Stop after this many puts, cycles or batches
    #[arg(long, default_value_t = 50_000_000)]
    count: usize,
}

/// Creates the queues and opens every connection before the clock starts.
async fn prepare(options: &Options) -> Result<(Vec<String>, Vec<Client>)> {
    let tls = options.certificate.as_deref().map(client::trusting).transpose()?;
    let mut clients = Vec::new();
    for _ in 0..options.connections {
        clients.push(Client::connect(options.port, tls.as_ref()).await?);
    }
    let (query, within): (&[_], _) = match options.workload {
        Workload::Upload | Workload::Download => (&[("restype", "container")], "blob"),
        Workload::Put | Workload::Cycle | Workload::Drain => (&[], "messages"),
        _ => {
            return tables::create(&mut clients[0], &options.prefix)
                .await
                .map(|()| (Vec::new(), clients));
        }
    };
    let mut paths = Vec::new();
    for index in 0..options.queues {
        let name = format!("{}-{index}", options.prefix);
        match clients[0].call("PUT", &name, query, b"").await? {
            201 | 204 | 409 => paths.push(format!("{name}/{within}")),
            status => return Err(format!("creating {name} returned {status}").into()),
        }
    }
    Ok((paths, clients))
}

async fn measure(options: Options) -> Result {
    let (paths, clients) = timeout(GRACE, prepare(&options)).await.or(Err("setup timed out"))??;
    let first_key = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos() << 64;
    let start = Instant::now();
    let deadline = start + Duration::from_secs(options.seconds);
    let run = Rc::new(Run { options, paths, first_key, deadline, tally: RefCell::default() });
    let work = |client| spawn_local(Worker { run: run.clone(), client }.work());
    for task in clients.into_iter().map(work).collect::<Vec<_>>() {
        task.await?;
    }
    let (seconds, mut tally) = (start.elapsed().as_secs_f64(), run.tally.take());
    tally.micros.sort_unstable();
    let requests = tally.micros.len();
    let report = json!({
        "seconds": seconds,
        "requests": requests,
        "p99_us": tally.micros.get(requests.saturating_sub(1) * 99 / 100),
        "max_us": tally.micros.last(),
        "errors": tally.errors,
    });
    println!("{report}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    LocalSet::new().run_until(measure(Options::parse())).await
}
