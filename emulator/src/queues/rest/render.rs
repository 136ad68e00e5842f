//! The XML bodies of successful responses.

use std::{cell::RefCell, io::Write};

use crate::{
    accounts::Skew,
    azure::{Metadata, Operation, Timestamp, Writer, uuid_text},
    queues::model::{Message, QueueName, Receipt, Seq},
};

/// Room for everything in a reply with one message but its text.
const MESSAGE_MARKUP_BYTES: usize = 512;

/// The reply to Put, Get or Peek, each of which shows different fields.
pub(crate) fn messages<'a>(
    operation: Operation,
    skew: Skew,
    messages: impl IntoIterator<Item = (Seq, &'a Message)>,
) -> Vec<u8> {
    let with_text = operation != Operation::PutMessage;
    let with_receipt = operation != Operation::PeekMessages;
    let mut messages = messages.into_iter().peekable();
    let text_bytes = messages.peek().filter(|_| with_text).map_or(0, |(_, first)| first.text.len());
    let mut xml = Writer::new(MESSAGE_MARKUP_BYTES + text_bytes);
    xml.parent("QueueMessagesList", |xml| {
        for (seq, Message { id, text, inserted_at, expires_at, lease }) in messages {
            xml.raw("<QueueMessage><MessageId>");
            xml.raw(uuid_text(*id));
            xml.raw("</MessageId><InsertionTime>");
            write_date(xml, 0, skew.show(*inserted_at));
            xml.raw("</InsertionTime><ExpirationTime>");
            write_date(xml, 1, skew.show(*expires_at));
            xml.raw("</ExpirationTime>");
            if with_receipt {
                xml.raw("<PopReceipt>");
                xml.raw(Receipt { seq, nonce: lease.nonce }.encode());
                xml.raw("</PopReceipt><TimeNextVisible>");
                write_date(xml, 2, skew.show(lease.visible_at));
                xml.raw("</TimeNextVisible>");
            }
            if with_text {
                xml.text("DequeueCount", itoa::Buffer::new().format(lease.dequeue_count));
                xml.text("MessageText", text);
            }
            xml.raw("</QueueMessage>");
        }
    });
    xml.finish()
}

/// Writes one of a message's three times, which mostly repeat those of the message before.
#[inline]
fn write_date(xml: &mut Writer, field: usize, moment: Timestamp) {
    thread_local! {
        static LAST: RefCell<[(i64, [u8; 29]); 3]> = const { RefCell::new([(i64::MIN, [0; 29]); 3]) };
    }
    LAST.with_borrow_mut(|last| {
        let (seconds, text) = &mut last[field];
        if *seconds != moment.seconds() {
            *seconds = moment.seconds();
            *text = spell(moment);
        }
        xml.raw(text);
    });
}

#[cold]
fn spell(moment: Timestamp) -> [u8; 29] {
    let mut text = [0; 29];
    write!(&mut text[..], "{}", moment.http()).expect("an HTTP date has 29 characters");
    text
}

pub(crate) fn queues(xml: &mut Writer, queues: &[(QueueName, Option<Metadata>)]) {
    xml.parent("Queues", |xml| {
        for (name, metadata) in queues {
            xml.parent("Queue", |xml| {
                xml.text("Name", name);
                if let Some(metadata) = metadata {
                    xml.parent("Metadata", |xml| metadata.write(xml));
                }
            });
        }
    });
}
