//! The server's figures for Prometheus.

use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::{
    encoding::{NoLabelSet, text::encode},
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::azure::{Operation, ServiceKind, Target};

const BUCKET_MICROS: [u32; 9] = [10, 50, 250, 1000, 5000, 25_000, 100_000, 1_000_000, 10_000_000];

type Labels = Vec<(&'static str, String)>;

/// How much of something a service holds right now.
pub(crate) struct Level {
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    pub(crate) values: Vec<(Labels, usize)>,
}

/// Request counts and latencies since start-up, over all accounts.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<Vec<Series>>);

/// A scan of these few beats hashing labels for each request.
struct Series {
    service: ServiceKind,
    operation: Option<Operation>,
    latency: Latency,
    by_status: Vec<(Option<u16>, u64)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Latency {
    sum: Duration,
    /// The last is for what fits no bucket.
    counts: [u64; BUCKET_MICROS.len() + 1],
}

/// The first item that `is_it`, or else a new one.
fn find_or_push<T>(
    items: &mut Vec<T>,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> &mut T {
    match items.iter().position(is_it) {
        Some(index) => &mut items[index],
        None => items.push_mut(new()),
    }
}

impl Metrics {
    pub(crate) fn observe(&self, target: &Target, status: Option<u16>, took: Duration) {
        let Target { service, operation, .. } = *target;
        let all = &mut *self.0.lock();
        let new =
            || Series { service, operation, latency: Latency::default(), by_status: Vec::new() };
        let series = find_or_push(
            all,
            |series| (series.operation, series.service) == (operation, service),
            new,
        );
        let nanos = took.as_nanos();
        let fits = |&micros: &u32| nanos <= u128::from(micros) * 1000;
        series.latency.counts
            [BUCKET_MICROS.iter().position(fits).unwrap_or(BUCKET_MICROS.len())] += 1;
        series.latency.sum += took;
        find_or_push(&mut series.by_status, |entry| entry.0 == status, || (status, 0)).1 += 1;
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub(crate) fn render(&self, levels: impl IntoIterator<Item = Level>) -> String {
        let mut registry = Registry::with_prefix("linarite");
        for (service, prefix) in ServiceKind::ALL.into_iter().zip(["", "blob_", "table_"]) {
            let (requests, mut latencies) = (Family::<Labels, Counter>::default(), Vec::new());
            for series in self.0.lock().iter().filter(|series| series.service == service) {
                let operation = label(series.operation);
                for (status, count) in &series.by_status {
                    let labels = vec![("operation", operation.clone()), ("status", label(*status))];
                    requests.get_or_create(&labels).inc_by(*count);
                }
                latencies.push((operation, series.latency));
            }
            let help = format!("Requests to the {service} service");
            registry.register(format!("{prefix}requests"), help, requests);
            registry.register(
                format!("{prefix}request_duration_seconds"),
                "Time from a request's head to its answer",
                Latencies(latencies),
            );
        }
        for Level { name, help, values } in levels {
            let gauges = Family::<Labels, Gauge>::default();
            for (labels, value) in values {
                gauges.get_or_create(&labels).set(value.try_into().unwrap_or(i64::MAX));
            }
            registry.register(name, help, gauges);
        }
        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to memory cannot fail");
        text
    }
}

fn label(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "none".into(), |value| value.to_string())
}

/// A histogram for each operation's name.
#[derive(Debug)]
struct Latencies(Vec<(String, Latency)>);

impl prometheus_client::encoding::EncodeMetric for Latencies {
    fn encode(
        &self,
        mut encoder: prometheus_client::encoding::MetricEncoder<'_>,
    ) -> std::fmt::Result {
        self.0.iter().try_for_each(|(operation, Latency { sum, counts })| {
            let bounds = BUCKET_MICROS.iter().map(|&micros| f64::from(micros) / 1e6);
            let buckets: Vec<_> = bounds.chain([f64::INFINITY]).zip(*counts).collect();
            encoder
                .encode_family(&[("operation", operation.as_str())])?
                .encode_histogram::<NoLabelSet>(
                    sum.as_secs_f64(),
                    counts.iter().sum(),
                    &buckets,
                    None,
                )
        })
    }

    fn metric_type(&self) -> prometheus_client::metrics::MetricType {
        prometheus_client::metrics::MetricType::Histogram
    }
}
