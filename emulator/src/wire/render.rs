//! The XML bodies of successful responses.

use std::{cell::Cell, io::Write};

use uuid::Uuid;

use super::{Operation, params::Listing, xml::Writer};
use crate::queue::{
    Message, Metadata, Metrics, Policy, QueueName, Receipt, Seq, ServiceProperties, Timestamp,
};

/// Room for everything in a reply with one message but its text.
const MESSAGE_MARKUP_BYTES: usize = 512;

/// The reply to Put, Get or Peek, each of which shows different fields.
pub(crate) fn messages<'a>(
    operation: Operation,
    messages: impl IntoIterator<Item = (Seq, &'a Message)>,
) -> Vec<u8> {
    let with_text = operation != Operation::PutMessage;
    let with_receipt = operation != Operation::PeekMessages;
    let mut messages = messages.into_iter().peekable();
    let text_bytes = messages.peek().filter(|_| with_text).map_or(0, |(_, first)| first.text.len());
    let mut xml = Writer::new(MESSAGE_MARKUP_BYTES + text_bytes);
    xml.parent("QueueMessagesList", |xml| {
        for (seq, Message { id, text, inserted_at, expires_at, lease }) in messages {
            xml.parent("QueueMessage", |xml| {
                let id = id.hyphenated();
                xml.parent("MessageId", |xml| xml.raw(id.encode_lower(&mut Uuid::encode_buffer())));
                xml.parent("InsertionTime", |xml| xml.raw(http_date(0, *inserted_at)));
                xml.parent("ExpirationTime", |xml| xml.raw(http_date(1, *expires_at)));
                if with_receipt {
                    let receipt = Receipt { seq, nonce: lease.nonce };
                    xml.parent("PopReceipt", |xml| xml.raw(receipt.encode()));
                    xml.parent("TimeNextVisible", |xml| xml.raw(http_date(2, lease.visible_at)));
                }
                if with_text {
                    xml.text("DequeueCount", itoa::Buffer::new().format(lease.dequeue_count));
                    xml.text("MessageText", text);
                }
            });
        }
    });
    xml.finish()
}

/// Formats one of a message's three times, which mostly repeat those of the message before.
fn http_date(field: usize, moment: Timestamp) -> [u8; 29] {
    thread_local! {
        static LAST: [Cell<(i64, [u8; 29])>; 3] = const { [const { Cell::new((i64::MIN, [0; 29])) }; 3] };
    }
    LAST.with(|last| {
        let (seconds, mut text) = last[field].get();
        if seconds != moment.seconds() {
            write!(&mut text[..], "{}", moment.http()).expect("an HTTP date has 29 characters");
            last[field].set((moment.seconds(), text));
        }
        text
    })
}

pub(crate) fn queues(
    endpoint: &str,
    listing: &Listing<'_>,
    queues: &[(QueueName, Option<Metadata>)],
    next_marker: &str,
) -> Vec<u8> {
    let mut xml = Writer::new(512);
    xml.raw(format!(
        "<EnumerationResults ServiceEndpoint=\"{}\">",
        quick_xml::escape::escape(endpoint)
    ));
    for (name, sent) in [("Prefix", listing.prefix), ("Marker", listing.marker)] {
        if let Some(sent) = sent {
            xml.foreign_text(name, sent);
        }
    }
    if let Some(max_results) = listing.max_results {
        xml.value("MaxResults", max_results);
    }
    xml.parent("Queues", |xml| {
        for (name, metadata) in queues {
            xml.parent("Queue", |xml| {
                xml.text("Name", name);
                if let Some(metadata) = metadata {
                    xml.parent("Metadata", |xml| metadata_elements(xml, metadata));
                }
            });
        }
    });
    xml.text("NextMarker", next_marker);
    xml.raw("</EnumerationResults>");
    xml.finish()
}

fn metadata_elements(xml: &mut Writer, metadata: &Metadata) {
    for (name, value) in metadata.pairs() {
        // Azurite stores names that make no XML element; Azure lists its own old ones this way.
        if Metadata::is_name(name) {
            xml.text(name, value);
        } else {
            xml.text("x-ms-invalid-name", name);
        }
    }
}

pub(crate) fn policies(policies: &[Policy]) -> Vec<u8> {
    let mut xml = Writer::new(512);
    xml.parent("SignedIdentifiers", |xml| {
        for Policy { id, start, expiry, permission } in policies {
            xml.parent("SignedIdentifier", |xml| {
                xml.foreign_text("Id", id);
                if start.is_none() && expiry.is_none() && permission.is_none() {
                    return;
                }
                xml.parent("AccessPolicy", |xml| {
                    start.inspect(|start| xml.value("Start", start));
                    expiry.inspect(|expiry| xml.value("Expiry", expiry));
                    permission.as_ref().inspect(|letters| xml.foreign_text("Permission", letters));
                });
            });
        }
    });
    xml.finish()
}

pub(crate) fn service_properties(properties: &ServiceProperties) -> Vec<u8> {
    let ServiceProperties { logging, hour_metrics, minute_metrics, cors } = properties;
    let mut xml = Writer::new(1024);
    xml.parent("StorageServiceProperties", |xml| {
        xml.parent("Logging", |xml| {
            xml.text("Version", "1.0");
            xml.value("Read", logging.read);
            xml.value("Write", logging.write);
            xml.value("Delete", logging.delete);
            retention(xml, logging.retention_days);
        });
        xml.parent("HourMetrics", |xml| metrics(xml, hour_metrics));
        xml.parent("MinuteMetrics", |xml| metrics(xml, minute_metrics));
        xml.parent("Cors", |xml| {
            for rule in cors {
                xml.parent("CorsRule", |xml| {
                    for (name, list) in rule.lists() {
                        xml.foreign_text(name, list);
                    }
                    xml.value("MaxAgeInSeconds", rule.max_age_in_seconds);
                });
            }
        });
    });
    xml.finish()
}

fn metrics(xml: &mut Writer, metrics: &Metrics) {
    xml.text("Version", "1.0");
    xml.value("Enabled", metrics.enabled);
    if metrics.enabled {
        xml.value("IncludeAPIs", metrics.include_apis);
    }
    retention(xml, metrics.retention_days);
}

fn retention(xml: &mut Writer, days: Option<u16>) {
    xml.parent("RetentionPolicy", |xml| {
        xml.value("Enabled", days.is_some());
        days.inspect(|days| xml.value("Days", days));
    });
}

/// The secondary is the primary's own data, so it is never behind.
pub(crate) fn service_stats(now: Timestamp) -> Vec<u8> {
    let mut xml = Writer::new(256);
    xml.parent("StorageServiceStats", |xml| {
        xml.parent("GeoReplication", |xml| {
            xml.text("Status", "live");
            xml.value("LastSyncTime", now.http());
        });
    });
    xml.finish()
}

/// A document of one level, such as a user delegation key.
pub(crate) fn record(root: &str, fields: &[(&str, String)]) -> Vec<u8> {
    let mut xml = Writer::new(512);
    xml.parent(root, |xml| fields.iter().for_each(|(name, value)| xml.foreign_text(name, value)));
    xml.finish()
}
