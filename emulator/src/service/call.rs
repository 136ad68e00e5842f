//! An authorized request, and the operations that every service has.

use hyper::{HeaderMap, StatusCode, header, http::Extensions};
use uuid::Uuid;

use super::{OnAccount, Reply};
use crate::{
    accounts::{Account, Peer, content::Written, faults::Effect},
    auth,
    auth::{Principal, Request, delegation},
    azure,
    azure::{Address, Error, Metadata, Operation, cors, header_case, params, properties_xml},
};

pub(crate) struct Call<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) address: &'a Address<'a>,
    pub(crate) account: &'a Account,
    pub(crate) principal: &'a Principal,
    pub(crate) body: &'a [u8],
    /// The body of an operation that takes [`super::Intake::Content`].
    pub(crate) content: Option<&'a Written>,
    pub(crate) peer: &'a Peer,
    pub(crate) request_id: Uuid,
    /// Of the fault that fired. Only [`Effect::InService`] is left to carry out.
    pub(crate) effect: Option<Effect>,
}

impl<'a> Call<'a> {
    pub(crate) fn headers(&self) -> &'a HeaderMap {
        &self.request.head.headers
    }

    /// The service's URL as the caller reaches it, for listings.
    pub(crate) fn endpoint(&self) -> String {
        let scheme = if self.request.secure { "https" } else { "http" };
        let host = azure::header(&self.request.head.headers, header::HOST).unwrap_or("localhost");
        format!("{scheme}://{host}{}/", self.address.root)
    }

    /// What the request's `x-ms-meta-` headers say.
    pub(crate) fn metadata(&self) -> Result<Metadata, Error> {
        header_case::read_metadata(self.request.head)
    }

    /// Only the listing is the service's own.
    pub(crate) fn on_account(
        &self,
        action: OnAccount,
        list: impl FnOnce() -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        match action {
            OnAccount::List => list(),
            OnAccount::GetProperties => Ok(self.get_properties()),
            OnAccount::SetProperties => self.set_properties(),
            OnAccount::GetStats => self.get_stats(),
            OnAccount::GetDelegationKey => self.get_delegation_key(),
        }
    }

    fn get_properties(&self) -> Reply {
        let service = self.request.scheme.service;
        let properties = self.account.properties(service).unwrap_or_default();
        Reply::xml(StatusCode::OK, properties_xml::render(&properties, service))
    }

    fn set_properties(&self) -> Result<Reply, Error> {
        let service = self.request.scheme.service;
        self.account
            .change_properties(service, |old| properties_xml::parse(self.body, service, old))?;
        Ok(Reply::empty(StatusCode::ACCEPTED))
    }

    fn get_stats(&self) -> Result<Reply, Error> {
        if !self.address.secondary {
            let why = format!("statistics are served only for {}-secondary", self.account.name());
            return Err(params::invalid("comp", "stats", "", why));
        }
        let now = self.account.commons.world.clock.now();
        Ok(Reply::xml(StatusCode::OK, properties_xml::render_stats(now)))
    }

    fn get_delegation_key(&self) -> Result<Reply, Error> {
        let owner = auth::user(self.principal, Operation::GetUserDelegationKey)?;
        let now = self.account.commons.world.clock.now();
        let xml =
            delegation::issue(self.account.credentials(), owner, self.body, self.request, now)?;
        Ok(Reply::xml(StatusCode::OK, xml))
    }

    pub(crate) fn preflight(&self) -> Result<Reply, Error> {
        let Request { head, scheme, .. } = self.request;
        let headers = self
            .account
            .with_cors(scheme.service, |rules| cors::preflight(rules, &head.headers))?;
        Ok(Reply::headers(StatusCode::OK, headers, Extensions::new()))
    }
}
