//! One account, without its services' data: keys, clock, settings, fault rules, roles and
//! activity.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::{Mutex, RwLock, RwLockWriteGuard};

use super::{Activity, Commons, Refusal, Settings, Skew, StoredSize, faults::Faults};
use crate::{
    auth::{AccountRoles, Credentials, Key},
    azure::{CorsRule, ServiceKind, ServiceProperties, Timestamp, Version},
    disk::{Draft, Record},
};

/// Keeps every time well inside the years that dates can be written in.
const MAX_CLOCK_OFFSET: Duration = Duration::from_hours(100 * 366 * 24);

/// An account's two records, beside their texts.
const STORED_OVERHEAD_BYTES: usize = 192;

pub(crate) struct Account {
    name: String,
    /// Unset while it has data but no key, and so takes no requests.
    credentials: OnceLock<Credentials>,
    /// Whether it was given at start-up.
    pub(crate) configured: bool,
    pub(crate) faults: Faults,
    pub(crate) activity: Activity,
    pub(crate) roles: Mutex<AccountRoles>,
    pub(crate) commons: Arc<Commons>,
    state: RwLock<AccountState>,
}

/// The part of an account that records describe.
#[derive(Default)]
pub(crate) struct AccountState {
    /// Those that it was made with at run time, which configured ones override.
    pub(crate) keys: Vec<Key>,
    pub(crate) settings: Settings,
    /// A request may still hold an account that has been removed.
    pub(crate) removed: bool,
}

impl Account {
    pub(crate) fn new(
        commons: &Arc<Commons>,
        name: &str,
        configured: Option<&Credentials>,
        state: AccountState,
    ) -> Self {
        let made = || Credentials { name: name.into(), keys: state.keys.clone() };
        let credentials = configured.cloned().unwrap_or_else(made);
        Self {
            name: name.into(),
            credentials: if credentials.keys.is_empty() {
                OnceLock::new()
            } else {
                credentials.into()
            },
            configured: configured.is_some(),
            faults: Faults::new(commons.fault_plan.clone()),
            activity: Activity::default(),
            roles: Mutex::default(),
            commons: commons.clone(),
            state: RwLock::new(state),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_served(&self) -> bool {
        self.credentials.get().is_some()
    }

    pub(crate) fn credentials(&self) -> &Credentials {
        self.credentials.get().expect("only accounts with a key are handed out")
    }

    /// Gives an account that has no key its first one.
    pub(crate) fn serve_with(&self, key: Key) -> Result<(), Refusal> {
        let mut state = self.write()?;
        self.commons.record([Record::Account { account: &self.name, keys: vec![key.reveal()] }])?;
        state.keys = vec![key];
        self.credentials
            .get_or_init(|| Credentials { name: self.name.clone(), keys: state.keys.clone() });
        Ok(())
    }

    /// A removed account's name may be in use again, so it must get no records.
    pub(crate) fn check_exists(&self) -> Result<(), Refusal> {
        self.write().map(drop)
    }

    /// Locks the state of an account that still exists, after its services' locks.
    pub(crate) fn write(&self) -> Result<RwLockWriteGuard<'_, AccountState>, Refusal> {
        let state = self.state.write();
        if state.removed { Err(Refusal::NoAccount(self.name.clone())) } else { Ok(state) }
    }

    /// On the server's timeline; clients are shown it through [`Self::skew`].
    pub(crate) fn now(&self) -> Timestamp {
        self.commons.timeline.now() + self.clock_offset()
    }

    pub(crate) fn skew(&self) -> Skew {
        self.commons.timeline.skew()
    }

    /// How far the account's time is ahead of real time.
    pub(crate) fn clock_offset(&self) -> Duration {
        self.state.read().settings.clock_offset
    }

    pub(crate) fn advance(&self, span: Duration) -> Result<(), Refusal> {
        self.change_settings(|settings| {
            settings.clock_offset = settings.clock_offset.saturating_add(span);
            if settings.clock_offset > MAX_CLOCK_OFFSET {
                Err(Refusal::ClockTooFar)
            } else {
                Ok(())
            }
        })
    }

    /// `None` stands for the defaults.
    pub(crate) fn properties(&self, service: ServiceKind) -> Option<ServiceProperties> {
        self.state.read().settings.properties.get(&service).cloned()
    }

    pub(crate) fn default_version(&self, service: ServiceKind) -> Option<Version> {
        self.state.read().settings.properties.get(&service)?.default_service_version
    }

    /// Sets a service's properties, unless they have been set before.
    pub(crate) fn offer_properties(
        &self,
        service: ServiceKind,
        offered: &ServiceProperties,
    ) -> Result<(), Refusal> {
        match self.properties(service) {
            Some(_) => Ok(()),
            None => self.change_properties(service, |_| Ok(offered.clone())),
        }
    }

    pub(crate) fn with_cors<T>(
        &self,
        service: ServiceKind,
        read: impl FnOnce(&[CorsRule]) -> T,
    ) -> T {
        read(self.state.read().settings.properties.get(&service).map_or(&[], |set| &set.cors))
    }

    pub(crate) fn change_properties<E: From<Refusal>>(
        &self,
        service: ServiceKind,
        change: impl FnOnce(ServiceProperties) -> Result<ServiceProperties, E>,
    ) -> Result<(), E> {
        self.change_settings(|settings| {
            let old = settings.properties.remove(&service).unwrap_or_default();
            settings.properties.insert(service, change(old)?);
            Ok(())
        })
    }

    fn change_settings<E: From<Refusal>>(
        &self,
        change: impl FnOnce(&mut Settings) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut state = self.write()?;
        let mut settings = state.settings.clone();
        change(&mut settings)?;
        self.commons
            .record([Record::Settings { account: &self.name, settings: (&settings).into() }])?;
        state.settings = settings;
        Ok(())
    }

    pub(crate) fn stored_size(&self) -> StoredSize {
        let state = self.state.read();
        let keys = state.keys.iter().map(|key| key.reveal().len());
        let cors = state.settings.properties.values().flat_map(|set| &set.cors);
        let lists = cors.flat_map(CorsRule::lists).map(|(_, list)| list.len());
        let bytes = STORED_OVERHEAD_BYTES + 2 * self.name.len() + keys.chain(lists).sum::<usize>();
        StoredSize { bytes: bytes as u64, bytes_to_drain: 0 }
    }

    pub(crate) fn copy_into(&self, draft: &mut Draft<'_>) {
        let (account, state) = (self.name(), self.state.read());
        draft
            .push(&Record::Account { account, keys: state.keys.iter().map(Key::reveal).collect() });
        draft.push(&Record::Settings { account, settings: (&state.settings).into() });
    }
}
