//! A server's accounts: finding, creating, replacing and removing them.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::{Mutex, RwLock};

use super::{
    Holdings, Seed,
    holdings::ClockOffset,
    image::{Image, Imported},
};
use crate::{
    accounts::{
        Activity, Commons, MAX_ACCOUNTS, Refusal,
        faults::FaultPlan,
        findings::{Findings, Scope},
        memory,
    },
    auth::{AccountRoles, Credentials, Key},
    azure::ServiceKind,
    disk::Journal,
    service::SmallUploads,
    world::World,
};

pub(crate) struct Engine {
    pub(crate) commons: Arc<Commons>,
    /// Includes accounts that have data but are no longer configured; those have no keys.
    pub(super) accounts: RwLock<BTreeMap<String, Arc<Holdings>>>,
    /// Held while data is staged, which must not straddle two journal files, and while accounts
    /// come and go.
    pub(super) staging: Mutex<()>,
    /// The requests that named an account which does not exist.
    pub(crate) strays: Activity,
    pub(crate) small_uploads: Arc<SmallUploads>,
    seed: Seed,
    pub(super) imported: Imported,
    /// What resets and removals have cleared, once someone wants the findings of the whole run.
    past_findings: Mutex<Option<Findings>>,
}

pub(crate) struct Setup {
    pub(crate) world: World,
    pub(crate) accounts: Vec<Credentials>,
    pub(crate) seed: Seed,
    pub(crate) memory_limit: usize,
    pub(crate) strict: bool,
    pub(crate) fault_plan: FaultPlan,
    /// The services that are served, whose data is taken over from Azurite's files in the location.
    pub(crate) served: Vec<ServiceKind>,
}

impl Engine {
    pub(super) fn new(setup: Setup, disk: Option<(Journal, Image)>) -> Self {
        let (journal, image) = disk.unzip();
        let image = image.unwrap_or_default();
        let commons = Arc::new(Commons::new(
            setup.world,
            journal,
            image.time,
            setup.memory_limit,
            setup.strict,
            setup.fault_plan,
        ));
        let imported = image.imported;
        let all = image.into_holdings(&commons, &setup.accounts).into_iter();
        let accounts = all.map(|holdings| (holdings.account.name().to_owned(), Arc::new(holdings)));
        let (accounts, staging) = (RwLock::new(accounts.collect()), Mutex::new(()));
        Self {
            commons,
            accounts,
            staging,
            strays: Activity::default(),
            small_uploads: Arc::default(),
            seed: setup.seed,
            imported,
            past_findings: Mutex::default(),
        }
    }

    pub(super) fn seed_accounts(&self) -> Result<(), Refusal> {
        for holdings in self.every_account() {
            if holdings.account.is_served() {
                holdings.add_missing(&self.seed)?;
            } else if !holdings.is_empty() {
                let name = holdings.account.name();
                log::warn!(
                    "the account {name} is not configured; its data is kept, but not served"
                );
            }
        }
        Ok(())
    }

    pub(crate) fn account(&self, name: &str) -> Option<Arc<Holdings>> {
        self.accounts.read().get(name).filter(|holdings| holdings.account.is_served()).cloned()
    }

    pub(crate) fn accounts(&self) -> Vec<Arc<Holdings>> {
        self.accounts
            .read()
            .values()
            .filter(|holdings| holdings.account.is_served())
            .cloned()
            .collect()
    }

    /// Also those that are not served.
    pub(super) fn every_account(&self) -> Vec<Arc<Holdings>> {
        self.accounts.read().values().cloned().collect()
    }

    /// A new account has no key, and so is not served.
    pub(super) fn find_or_add(&self, name: &str) -> Arc<Holdings> {
        let empty = || {
            let mut image = Image::default();
            image.account(name);
            Arc::new(image.into_holdings(&self.commons, &[]).remove(0))
        };
        self.accounts.write().entry(name.into()).or_insert_with(empty).clone()
    }

    /// Returns the account, seeded, and whether it is new. May block on an import.
    pub(crate) fn create_account(
        &self,
        name: &str,
        key: Key,
    ) -> Result<(Arc<Holdings>, bool), Refusal> {
        let _staging = self.staging.lock();
        if let Some(holdings) = self.account(name) {
            let same = holdings.account.credentials().keys.contains(&key);
            return if same { Ok((holdings, false)) } else { Err(Refusal::AccountExists) };
        }
        if self.accounts.read().len() >= MAX_ACCOUNTS {
            return Err(Refusal::TooManyAccounts);
        }
        let is_new = !self.accounts.read().contains_key(name);
        let holdings = self.find_or_add(name);
        // The account is seeded while it has no key, so no request sees it half made.
        holdings.add_missing(&self.seed).inspect_err(|_| {
            // A refused account must not count towards the limit.
            if is_new && holdings.is_empty() {
                self.accounts.write().remove(name);
            }
        })?;
        holdings.account.serve_with(key)?;
        Ok((holdings, true))
    }

    /// May block on an import.
    pub(crate) fn remove_account(&self, holdings: &Holdings) -> Result<(), Refusal> {
        if holdings.account.configured {
            return Err(Refusal::AccountConfigured);
        }
        let _staging = self.staging.lock();
        self.outliving(holdings, || holdings.remove())?;
        self.accounts.write().remove(holdings.account.name());
        Ok(())
    }

    /// Replaces an account's data and properties, but not its clock. Blocks while it writes.
    pub(crate) fn import(&self, holdings: &Holdings, state: Seed) -> Result<(), Refusal> {
        let _staging = self.staging.lock();
        holdings.replace(state, ClockOffset::Kept)
    }

    /// Puts an account back to the seed. May block on an import.
    pub(crate) fn reset(&self, holdings: &Holdings) -> Result<(), Refusal> {
        let _staging = self.staging.lock();
        self.outliving(holdings, || holdings.replace(self.seed.clone(), ClockOffset::Dropped))?;
        holdings.forget_findings();
        holdings.account.faults.reset();
        *holdings.account.roles.lock() = AccountRoles::default();
        holdings.account.activity.clear_requests();
        if holdings.account.configured {
            self.strays.clear_requests();
        }
        Ok(())
    }

    /// Makes [`Self::findings_of_run`] include what resets and removals clear from now on.
    pub(crate) fn keep_past_findings(&self) {
        self.past_findings.lock().get_or_insert_default();
    }

    /// Keeps an account's findings, if that is asked for, beyond a change that drops them.
    fn outliving(
        &self,
        holdings: &Holdings,
        change: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut past = self.past_findings.lock();
        let findings = past.is_some().then(|| holdings.own_findings(Scope::WholeRun));
        change()?;
        if let Some((past, findings)) = past.as_mut().zip(findings) {
            past.merge(findings);
        }
        Ok(())
    }

    /// The findings of all accounts together. Blocks while it looks at every queue.
    pub(crate) fn findings_of_run(&self) -> Findings {
        let mut findings = self.past_findings.lock().clone().unwrap_or_default();
        self.accounts()
            .iter()
            .for_each(|holdings| findings.merge(holdings.own_findings(Scope::WholeRun)));
        self.commons.fault_plan.report_unused(&mut findings);
        findings
    }

    /// Frees what has expired and nobody asks for.
    pub(crate) async fn sweep(&self) {
        for holdings in self.accounts() {
            holdings.sweep().await;
            tokio::task::yield_now().await;
        }
        tokio::task::spawn_blocking(memory::give_back);
    }
}
