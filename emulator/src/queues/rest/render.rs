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
    let list = |xml: &mut Writer, [inserted, expiring, visible]: &mut [LastDate; 3]| {
        for (seq, Message { id, text, inserted_at, expires_at, lease }) in messages {
            xml.raw("<QueueMessage><MessageId>");
            xml.raw(uuid_text(*id));
            xml.raw("</MessageId><InsertionTime>");
            xml.raw(inserted.of(skew.show(*inserted_at)));
            xml.raw("</InsertionTime><ExpirationTime>");
            xml.raw(expiring.of(skew.show(*expires_at)));
            xml.raw("</ExpirationTime>");
            if with_receipt {
                xml.raw("<PopReceipt>");
                xml.raw(Receipt { seq, nonce: lease.nonce }.encode());
                xml.raw("</PopReceipt><TimeNextVisible>");
                xml.raw(visible.of(skew.show(lease.visible_at)));
                xml.raw("</TimeNextVisible>");
            }
            if with_text {
                xml.text("DequeueCount", itoa::Buffer::new().format(lease.dequeue_count));
                xml.text("MessageText", text);
            }
            xml.raw("</QueueMessage>");
        }
    };
    LAST_DATES.with_borrow_mut(|dates| xml.parent("QueueMessagesList", |xml| list(xml, dates)));
    xml.finish()
}

/// The text of one of a message's three times, which mostly repeats that of the message before.
#[derive(Clone, Copy)]
struct LastDate {
    seconds: i64,
    text: [u8; 29],
}

thread_local! {
    static LAST_DATES: RefCell<[LastDate; 3]> =
        const { RefCell::new([LastDate { seconds: i64::MIN, text: [0; 29] }; 3]) };
}

impl LastDate {
    #[inline]
    fn of(&mut self, moment: Timestamp) -> &[u8; 29] {
        if self.seconds != moment.seconds() {
            self.renew(moment);
        }
        &self.text
    }

    #[cold]
    fn renew(&mut self, moment: Timestamp) {
        self.seconds = moment.seconds();
        write!(&mut self.text[..], "{}", moment.http()).expect("an HTTP date has 29 characters");
    }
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
