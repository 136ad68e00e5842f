//! Each operation: parse its input, call the store, render its result.

use hyper::{
    HeaderMap, StatusCode,
    header::HeaderValue,
    http::{Extensions, request::Parts},
};

use super::{
    faults::{self, Duplicates},
    params, parse, render,
    route::{self, MessageId, OnQueue, QueueRoute},
};
use crate::{
    accounts::{
        Account,
        faults::{Effect, EffectName, ServiceEffect},
    },
    auth::SasScheme,
    azure::{
        Error, Operation, Policy, Query, ServiceKind, Version, header_case,
        listing::{self, Listing},
        policy, text_header,
    },
    queues::{
        model::{Change, Message, QueueName, Receipt, poison::TAKES_NOTES_HEADER},
        signing::SAS_SCHEME,
        store::{LockedQueue, QueueStore},
        watch::Actor,
    },
    service::{Call, Reply, Service},
};

const OK: StatusCode = StatusCode::OK;
const NO_CONTENT: StatusCode = StatusCode::NO_CONTENT;

/// The Queue service of one account.
pub(crate) struct QueueService {
    pub(crate) store: QueueStore,
    duplicates: Duplicates,
}

impl Service for QueueService {
    const SAS: &'static SasScheme = &SAS_SCHEME;
    type Route = QueueRoute;

    fn route(head: &Parts, path: &str, query: &Query<'_>) -> Result<QueueRoute, Error> {
        route::find(&head.method, path, query)
    }

    fn too_large(why: String) -> Error {
        parse::too_large(usize::MAX, why)
    }

    fn account(&self) -> &Account {
        &self.store.account
    }

    fn policy(&self, route: &QueueRoute, id: &str) -> Option<Policy> {
        self.look(route, |queue| queue.policies().iter().find(|policy| policy.id == id).cloned())?
    }

    fn would_show(&self, effect: EffectName, route: &QueueRoute, query: &Query<'_>) -> bool {
        let shows = |queue: &LockedQueue<'_>| match effect {
            EffectName::Duplicate => {
                self.duplicates.can_double(queue, params::batch_size(query).unwrap_or(0))
            }
            EffectName::Reorder => faults::can_reorder(queue),
            EffectName::Error
            | EffectName::Delay
            | EffectName::Disconnect
            | EffectName::DropReply
            | EffectName::Throttle
            | EffectName::ShortPage => false,
        };
        self.look(route, shows).unwrap_or(false)
    }

    async fn run(
        &self,
        route: &QueueRoute,
        call: &Call<'_>,
        _: Option<(&Self, &QueueRoute)>,
    ) -> Result<Reply, Error> {
        match route {
            QueueRoute::Account(action) => call.on_account(*action, || self.list(call)),
            // The rarer ones are boxed, or every request would carry their state.
            QueueRoute::Queue(name, action) => match *action {
                OnQueue::Create => self.create(name, call),
                OnQueue::Delete => {
                    Ok(self.store.delete(name, &actor(call)).map(|()| Reply::empty(NO_CONTENT))?)
                }
                OnQueue::GetMetadata => Box::pin(self.get_metadata(name)).await,
                OnQueue::SetMetadata => self.set(name, Change::Metadata(call.metadata()?)),
                OnQueue::GetAcl => self.get_acl(name),
                OnQueue::SetAcl => {
                    self.set(name, Change::Policies(policy::parse(call.body, ServiceKind::Queue)?))
                }
                OnQueue::PutMessage => self.put(name, call),
                OnQueue::GetMessages => self.receive(name, call).await,
                OnQueue::PeekMessages => Box::pin(self.peek(name, call)).await,
                OnQueue::ClearMessages => self.clear(name, call),
                OnQueue::UpdateMessage(id) => self.update(name, id, call),
                OnQueue::DeleteMessage(id) => self.delete(name, id, call),
            },
            QueueRoute::Preflight(_) => call.preflight(),
        }
    }
}

impl QueueService {
    pub(crate) fn new(store: QueueStore) -> Self {
        Self { store, duplicates: Duplicates::default() }
    }

    /// `None` unless the route names a queue that exists.
    fn look<T>(&self, route: &QueueRoute, read: impl FnOnce(&LockedQueue<'_>) -> T) -> Option<T> {
        let QueueRoute::Queue(name, _) = route else { return None };
        self.store.lock(name, |queue| Ok(read(queue))).ok()
    }

    fn list(&self, call: &Call<'_>) -> Result<Reply, Error> {
        let (account, query) = (call.account.name(), call.request.query);
        let first = listing::name_in_marker(query, account)?;
        let (with_metadata, asked) = (params::includes_metadata(query)?, Listing::parse(query)?);
        let size = asked.page_size();
        let queues = self.store.list(asked.prefix(), first, size + 1, with_metadata);
        let (page, rest) = queues.split_at(size.min(queues.len()));
        let next = rest.first().map(|(next, _)| listing::marker_of(account, next));
        let items = |xml: &mut _| render::queues(xml, page);
        Ok(Reply::xml(OK, asked.render(&call.endpoint(), None, items, next.as_deref())))
    }

    fn create(&self, name: &QueueName, call: &Call<'_>) -> Result<Reply, Error> {
        let is_new = self.store.create(name, call.metadata()?)?;
        Ok(Reply::empty(if is_new { StatusCode::CREATED } else { NO_CONTENT }))
    }

    async fn get_metadata(&self, name: &QueueName) -> Result<Reply, Error> {
        let (count, metadata) =
            self.store.read(name, |queue| (queue.len(), queue.metadata().clone())).await?;
        let (mut headers, extensions) = header_case::write_metadata(&metadata).await?;
        headers.insert("x-ms-approximate-messages-count", count.into());
        Ok(Reply::headers(OK, headers, extensions))
    }

    fn get_acl(&self, name: &QueueName) -> Result<Reply, Error> {
        Ok(Reply::xml(OK, self.store.lock(name, |queue| Ok(policy::render(queue.policies())))?))
    }

    fn set(&self, name: &QueueName, change: Change) -> Result<Reply, Error> {
        self.store.lock(name, |queue| queue.set(change))?;
        Ok(Reply::empty(NO_CONTENT))
    }

    fn put(&self, name: &QueueName, call: &Call<'_>) -> Result<Reply, Error> {
        let (delay, ttl) = params::put(call.request.query, call.request.version)?;
        let text = parse::message_text(call.body)?;
        let note = call.request.common.poison_note.map(params::poison_note).transpose()?;
        let xml = self.store.lock_for(&actor(call), name, |queue| {
            let put = queue.put(note, |now, random| Message::new(text, delay, ttl, now, random))?;
            let with_body = call.request.version >= Version::PUT_RETURNS_MESSAGE;
            Ok(if with_body {
                render::messages(Operation::PutMessage, self.account().skew(), [put])
            } else {
                Vec::new()
            })
        })?;
        Ok(Reply::xml(StatusCode::CREATED, xml))
    }

    async fn receive(&self, name: &QueueName, call: &Call<'_>) -> Result<Reply, Error> {
        let query = call.request.query;
        let (count, lease) = (params::batch_size(query)?, params::lease(query)?);
        let actor = actor(call);
        let xml = self.store.in_steps_for(&actor, name, |queue| {
            let picks = match call.effect {
                Some(Effect::InService(ServiceEffect::Duplicate)) => {
                    self.duplicates.pick_twice(queue, count)
                }
                Some(Effect::InService(ServiceEffect::Reorder { seed })) => {
                    faults::pick_out_of_order(queue, count, seed)
                }
                _ => queue.pick(count),
            };
            queue.receive(&picks, lease)?;
            self.duplicates.settle(queue, &picks);
            let received = picks.iter().filter_map(|pick| Some((pick.seq, queue.get(pick.seq)?)));
            Ok(Some(render::messages(Operation::GetMessages, self.account().skew(), received)))
        });
        let xml = xml.await?;
        if !actor.caller.is_some_and(|caller| caller.is_ours()) {
            return Ok(Reply::xml(OK, xml));
        }
        let mut headers = HeaderMap::new();
        headers.insert(TAKES_NOTES_HEADER, HeaderValue::from_static("true"));
        Ok(Reply { xml, ..Reply::headers(OK, headers, Extensions::new()) })
    }

    async fn peek(&self, name: &QueueName, call: &Call<'_>) -> Result<Reply, Error> {
        let count = params::batch_size(call.request.query)?;
        let xml = self.store.read(name, |queue| {
            render::messages(
                Operation::PeekMessages,
                self.account().skew(),
                queue.visible().take(count),
            )
        });
        Ok(Reply::xml(OK, xml.await?))
    }

    fn clear(&self, name: &QueueName, call: &Call<'_>) -> Result<Reply, Error> {
        self.store.lock_for(&actor(call), name, |queue| queue.clear())?;
        Ok(Reply::empty(NO_CONTENT))
    }

    fn update(&self, name: &QueueName, id: MessageId, call: &Call<'_>) -> Result<Reply, Error> {
        let query = call.request.query;
        let (receipt, timeout) = (params::receipt(query)?, params::renewal(query)?);
        let text = (!call.body.is_empty()).then(|| parse::message_text(call.body)).transpose()?;
        let (seq, lease) = self.store.lock_for(&actor(call), name, |queue| {
            let seq = queue.claim(id, receipt, "An update")?;
            Ok((seq, queue.update(seq, timeout, text)?))
        })?;
        let mut headers = HeaderMap::new();
        headers
            .insert("x-ms-popreceipt", text_header(Receipt { seq, nonce: lease.nonce }.encode()));
        let visible_at = self.account().skew().show(lease.visible_at);
        headers.insert("x-ms-time-next-visible", text_header(visible_at.http().to_string()));
        Ok(Reply::headers(NO_CONTENT, headers, Extensions::new()))
    }

    fn delete(&self, name: &QueueName, id: MessageId, call: &Call<'_>) -> Result<Reply, Error> {
        let receipt = params::receipt(call.request.query)?;
        self.store.lock_for(&actor(call), name, |queue| {
            let seq = queue.claim(id, receipt, "A delete")?;
            if self.duplicates.owes(queue, seq) {
                queue.keep_duplicate(seq)
            } else {
                queue.delete(seq)
            }
        })?;
        Ok(Reply::empty(NO_CONTENT))
    }
}

#[inline]
fn actor(call: &Call<'_>) -> Actor {
    let is_faulted =
        !matches!(call.effect, None | Some(Effect::InService(ServiceEffect::Reorder { .. })));
    Actor { caller: Some(call.peer.caller(call.request.common.user_agent)), is_faulted }
}
