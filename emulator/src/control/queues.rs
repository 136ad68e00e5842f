//! Routes on queues and messages, which need no pop receipts.

use std::{collections::BTreeMap, time::Duration};

use hyper::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::{
    call::{ControlCall, off_thread},
    reply::{self, Answer, Problem},
    routes::OnQueue,
};
use crate::{
    accounts::{Level, Skew},
    azure::{Metadata, Timestamp},
    engine::Engine,
    queues::{
        model::{Counts, Position, QueueName, Rates, Seq, State},
        seed::checked_text,
        store::{
            Goal, LockedQueue, MessageFilter, MessageView, QueueRefusal, QueueStore, Transfer,
        },
        watch::Actor,
    },
    text::{Span, json},
};

/// More than a screen has rows.
const MAX_TRENDS: usize = 200;
const DEFAULT_WAIT: Span = Span(Duration::from_secs(10));
const MAX_WAIT: Span = Span(Duration::from_hours(1));

#[derive(Serialize)]
struct Summary {
    name: QueueName,
    #[serde(flatten)]
    counts: Counts,
    /// Goes up by one with each message that is put.
    arrivals: Seq,
    metadata: Metadata,
    #[serde(flatten)]
    flow: Option<Flow>,
}

/// Given only on request, as it changes while the queue does not.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Flow {
    #[serde(flatten)]
    rates: Rates,
    oldest_ready_time: Option<Timestamp>,
}

impl Flow {
    fn of(queue: &LockedQueue<'_>, skew: Skew) -> Self {
        Self {
            rates: queue.rates(),
            oldest_ready_time: queue.oldest_visible().map(|time| skew.show(time)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewQueue {
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Redrive {
    id: Option<Uuid>,
    text: Option<Text>,
}

#[derive(Deserialize)]
struct Text(#[serde(deserialize_with = "checked_text")] Box<str>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Destination {
    to: QueueName,
    id: Option<Uuid>,
}

async fn summaries(store: &QueueStore, with_flow: bool) -> Vec<Summary> {
    let mut summaries = Vec::new();
    for name in store.names() {
        let summary = store.in_steps(&name, |locked| {
            let (arrivals, name) = (locked.next_seq(), name.clone());
            Ok(locked.counts().map(|counts| Summary {
                name,
                counts,
                arrivals,
                flow: with_flow.then(|| Flow::of(locked, store.account.skew())),
                metadata: locked.metadata().clone(),
            }))
        });
        // A queue deleted meanwhile is left out.
        summaries.extend(summary.await);
        tokio::task::consume_budget().await;
    }
    summaries
}

pub(super) async fn list(store: &QueueStore, call: &ControlCall<'_>) -> Answer {
    let queues = summaries(store, reply::switch(call.query, "flow")?).await;
    Ok(off_thread(move || reply::listing("queues", &queues)).await)
}

/// Leaves out the queues that do not exist.
pub(super) async fn trends(store: &QueueStore, call: &ControlCall<'_>) -> Answer {
    let names = call.query.get("queues").unwrap_or("").split_terminator(',');
    if names.clone().count() > MAX_TRENDS {
        return Err(Problem::in_field("queues", format!("may name at most {MAX_TRENDS}")));
    }
    let mut trends = BTreeMap::new();
    for name in names {
        let name: QueueName = name.parse().map_err(|why| Problem::in_field("queues", why))?;
        let trend = store.in_steps(&name, |locked| Ok(Some(locked.trend()))).await;
        trends.extend(trend.map(|trend| (name, trend)));
    }
    Ok(reply::listing("trends", &trends))
}

/// The number of messages in each state, for every queue of every account.
pub(super) async fn depths(engine: &Engine) -> Level {
    let mut values = Vec::new();
    for holdings in engine.accounts() {
        for Summary { name, counts, .. } in summaries(&holdings.queues.store, false).await {
            let Counts { ready, delayed, leased } = counts;
            for (state, count) in [("ready", ready), ("delayed", delayed), ("leased", leased)] {
                let labels =
                    [("account", holdings.account.name()), ("queue", &name), ("state", state)];
                values.push((labels.map(|(label, value)| (label, value.to_owned())).into(), count));
            }
            tokio::task::consume_budget().await;
        }
    }
    Level { name: "queue_messages", help: "Messages in each queue", values }
}

fn queue_name(text: &str) -> Result<QueueName, Problem> {
    text.parse().map_err(|why| Problem::in_field("queue", why))
}

pub(super) async fn run(action: OnQueue, store: &QueueStore, call: &ControlCall<'_>) -> Answer {
    let queue = &queue_name(call.names.queue)?;
    let id = || call.names.id.parse().or(Err(QueueRefusal::NoMessage("a message's id is a UUID")));
    match action {
        OnQueue::ListMessages => return page(store, queue, call).await,
        OnQueue::Create => {
            let created = store.create(queue, reply::parse::<NewQueue>(call.body)?.metadata)?;
            return Ok(reply::json(reply::created_or_ok(created), &json!({"name": queue})));
        }
        OnQueue::Redrive => {
            let Redrive { id, text } = reply::parse(call.body)?;
            if text.is_some() && id.is_none() {
                return Err(Problem::in_field("text", "needs the id of the message to correct"));
            }
            let kind =
                text.as_ref().map_or(Transfer::Redrive, |Text(text)| Transfer::Correct(text));
            let poison =
                queue.with_poison_suffix().map_err(|why| Problem::in_field("queue", why))?;
            let moved = store.transfer(kind, &poison, queue, id).await?;
            return Ok(reply::ok(&json!({"moved": moved})));
        }
        OnQueue::Move => {
            let Destination { to, id } = reply::parse(call.body)?;
            if to == *queue {
                return Err(Problem::in_field(
                    "to",
                    "must not be the queue that the messages are in",
                ));
            }
            let moved = store.transfer(Transfer::Move, queue, &to, id).await?;
            return Ok(reply::ok(&json!({"moved": moved})));
        }
        OnQueue::Copy => {
            let Destination { to, id } = reply::parse(call.body)?;
            let copied = store.transfer(Transfer::Copy, queue, &to, id).await?;
            return Ok(reply::ok(&json!({"copied": copied})));
        }
        OnQueue::History => return Ok(reply::ok(&store.history(queue, id()?).await?)),
        OnQueue::Wait => wait(store, queue, call).await?,
        OnQueue::Send => {
            let sent = store.send(queue, json::read_any_json(call.body)?).await?;
            return Ok(reply::json(StatusCode::CREATED, &sent));
        }
        OnQueue::ShowMessage => {
            return Ok(reply::ok(
                &store
                    .with_message(queue, id()?, |locked, seq| Ok(MessageView::new(locked, seq)))
                    .await?,
            ));
        }
        OnQueue::ReleaseMessage => {
            let release = |locked: &mut LockedQueue<'_>, seq| {
                locked.update(seq, Duration::ZERO, None).map(|_| MessageView::new(locked, seq))
            };
            return Ok(reply::ok(&store.with_message(queue, id()?, release).await?));
        }
        OnQueue::DeleteMessage => {
            store.with_message(queue, id()?, |locked, seq| locked.delete(seq)).await?;
        }
        OnQueue::Delete => store.delete(queue, &Actor::default())?,
        OnQueue::Clear => store.lock(queue, |locked| locked.clear())?,
    }
    Ok(reply::no_content())
}

async fn wait(
    store: &QueueStore,
    queue: &QueueName,
    call: &ControlCall<'_>,
) -> Result<(), Problem> {
    let goal = match call.query.get("until") {
        None | Some("empty") => Goal::Empty,
        Some(count) => {
            Goal::AtLeast(count.parse().ok().filter(|&count| count > 0).ok_or_else(|| {
                Problem::in_field(
                    "until",
                    format!("{count:?} is neither \"empty\" nor a count of at least 1"),
                )
            })?)
        }
    };
    let timeout = reply::parameter(call.query, "timeout", "a duration such as \"10s\"")?;
    let Span(timeout) = timeout.unwrap_or(DEFAULT_WAIT);
    if timeout > MAX_WAIT.0 {
        return Err(Problem::in_field("timeout", format!("the limit is {MAX_WAIT}")));
    }
    let waited = call.stopping.run_until_cancelled(store.wait(queue, goal, timeout)).await;
    waited
        .unwrap_or_else(|| Err("the server is stopping".into()))
        .map_err(|why| Problem::new(StatusCode::CONFLICT, why))
}

fn cursor(text: &str) -> Option<Position> {
    let (ticks, seq) = text.split_once('.')?;
    Some((Timestamp::from_ticks(ticks.parse().ok()?), seq.parse().ok()?))
}

async fn page(store: &QueueStore, queue: &QueueName, call: &ControlCall<'_>) -> Answer {
    #[derive(Serialize)]
    struct Page {
        messages: Vec<MessageView>,
        next: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        total: Option<usize>,
    }
    let state = match call.query.get("state") {
        None => None,
        Some("ready") => Some(State::Ready),
        Some("delayed") => Some(State::Delayed),
        Some("leased") => Some(State::Leased),
        Some(_) => return Err(Problem::in_field("state", "must be ready, delayed or leased")),
    };
    let after = call.query.get("after").map(|text| {
        cursor(text).ok_or_else(|| Problem::in_field("after", "must be the `next` of a page"))
    });
    let filter = MessageFilter {
        state,
        search: call.query.get("search").unwrap_or(""),
        after: after.transpose()?,
        skip: reply::parameter(call.query, "skip", "a number")?.unwrap_or(0),
        limit: reply::page_size(call.query)?,
        counts: reply::switch(call.query, "count")?,
    };
    let (counts, page) = (filter.counts, store.page(queue, filter).await?);
    Ok(reply::ok(&Page {
        messages: page.messages,
        next: page.next.map(|(time, seq)| format!("{}.{seq}", time.ticks())),
        total: counts.then_some(page.matches),
    }))
}
