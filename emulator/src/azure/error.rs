//! The table of Azure's errors, and the XML form that Queue and Blob give them.

use std::{borrow::Cow, fmt::Display, net::IpAddr};

use hyper::{
    StatusCode,
    header::{self, HeaderName},
};

use super::{Timestamp, writer::Writer};

const SEE_CHALLENGE: &str = "Server failed to authenticate the request. \
    Please refer to the information in the www-authenticate header.";

/// The text of a code whose message is each error's own cause.
const IN_WORDS: &str = "The request cannot be served.";
const CONDITION_NOT_MET: &str =
    "The condition specified using HTTP conditional header(s) is not met.";
const NO_BLOB_LEASE: &str = "There is currently no lease on the blob.";
const NO_CONTAINER_LEASE: &str = "There is currently no lease on the container.";
const NOT_BLOBS_LEASE: &str = "The lease ID specified did not match the lease ID for the blob.";
const NOT_CONTAINERS_LEASE: &str =
    "The lease ID specified did not match the lease ID for the container.";

macro_rules! codes {
    ($($variant:ident $(as $name:ident)? = $status:literal $text:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code { $($variant),* }

        impl Code {
            fn row(self) -> (u16, &'static str, &'static str) {
                match self {
                    $(Self::$variant => ($status, [$(stringify!($name),)? stringify!($variant)][0], $text)),*
                }
            }
        }
    };
}

// `A as B` is a second status or text for Azure's code B.
codes! {
    NotModified as ConditionNotMet = 304 CONDITION_NOT_MET;
    BlockListTooLong = 400 "The block list may not contain more than 50,000 blocks.";
    CommandsInBatchActOnDifferentPartitions = 400 "All commands in a batch must operate on same entity group.";
    Crc64Mismatch = 400 "The CRC64 value specified in the request did not match with the CRC64 value calculated by the server.";
    DuplicatePropertiesSpecified = 400 "A property is specified more than one time.";
    EmptyMetadataKey = 400 "The key for one of the metadata key-value pairs is empty.";
    EntityTooLarge = 400 "The entity is larger than the maximum allowed size (1MB).";
    InvalidAuthenticationInfo = 400 "Authentication information is not given in the correct format. Check the value of Authorization header.";
    InvalidBlobOrBlock = 400 "The specified blob or block content is invalid.";
    InvalidBlockList = 400 "The specified block list is invalid.";
    InvalidDuplicateRow = 400 "The batch request contains multiple changes with same row key. An entity can appear only once in a batch request.";
    InvalidHeaderValue = 400 "The value for one of the HTTP headers is not in the correct format.";
    InvalidInput = 400 "One of the request inputs is not valid.";
    InvalidInputInWords as InvalidInput = 400 IN_WORDS;
    InvalidMd5 = 400 "The MD5 value specified in the request is invalid. MD5 value must be 128 bits and base64 encoded.";
    InvalidMetadata = 400 "The metadata specified is invalid. It has characters that are not permitted.";
    InvalidQueryParameterValue = 400 "Value for one of the query parameters specified in the request URI is invalid.";
    // The typo is Azure's.
    InvalidResourceName = 400 "The specifed resource name contains invalid characters.";
    InvalidTag = 400 "The tags specified are invalid. It contains characters that are not permitted.";
    InvalidUri = 400 "The requested URI does not represent any resource on the server.";
    InvalidXmlDocument = 400 "XML specified is not syntactically valid.";
    InvalidXmlNodeValue = 400 "The value for one of the XML nodes is not in the correct format.";
    Md5Mismatch = 400 "The MD5 value specified in the request did not match with the MD5 value calculated by the server.";
    MetadataTooLarge = 400 "The size of the specified metadata exceeds the maximum size permitted.";
    MissingCorsHeader as InvalidHeaderValue = 400 "A required CORS header is not present.";
    MissingRequiredHeader = 400 "An HTTP header that's mandatory for this request is not specified.";
    MissingRequiredQueryParameter = 400 "A query parameter that's mandatory for this request is not specified.";
    MultipleConditionHeadersNotSupported = 400 "Multiple condition headers are not supported.";
    NameLength as OutOfRangeInput = 400 "The specified resource name length is not within the permissible limits.";
    OutOfRangeInput = 400 "One of the request inputs is out of range.";
    OutOfRangeQueryParameterValue = 400 "One of the query parameters specified in the request URI is outside the permissible range.";
    PropertiesNeedValue = 400 "The values are not specified for all properties in the entity.";
    PropertyNameInvalid = 400 "The property name is invalid.";
    PropertyNameTooLong = 400 "The property name exceeds the maximum allowed length (255).";
    PropertyValueTooLarge = 400 "The property value exceeds the maximum allowed size (64KB). If the property value is a string, it is UTF-16 encoded and the maximum number of characters should be 32K or less.";
    TooManyChanges as InvalidInput = 400 "The batch request operation exceeds the maximum 100 changes per change set.";
    TooManyProperties = 400 "The entity contains more properties than allowed. Each entity can include up to 252 properties to store data. Each entity also has 3 system properties.";
    UnsatisfiableCondition = 400 "The request includes an unsatisfiable condition.";
    XMethodIncorrectCount = 400 "More than one X-HTTP-Method is specified.";
    XMethodIncorrectValue = 400 "The specified X-HTTP-Method is invalid.";
    XMethodNotUsingPost = 400 "The request uses X-HTTP-Method with an HTTP verb other than POST.";
    InvalidToken as InvalidAuthenticationInfo = 401 SEE_CHALLENGE;
    NoAuthenticationInformation = 401 SEE_CHALLENGE;
    AuthenticationFailed = 403 "Server failed to authenticate the request. Make sure the value of Authorization header is formed correctly including the signature.";
    AuthorizationFailure = 403 "This request is not authorized to perform this operation.";
    AuthorizationPermissionMismatch = 403 "This request is not authorized to perform this operation using this permission.";
    AuthorizationProtocolMismatch = 403 "This request is not authorized to perform this operation using this protocol.";
    AuthorizationResourceTypeMismatch = 403 "This request is not authorized to perform this operation using this resource type.";
    AuthorizationServiceMismatch = 403 "This request is not authorized to perform this operation using this service.";
    AuthorizationSourceIPMismatch = 403 "This request is not authorized to perform this operation using this source IP.";
    CopySourceForbidden as CannotVerifyCopySource = 403 "This request is not authorized to perform this operation.";
    CorsPreflightFailure = 403 "CORS not enabled or no matching rule found for this request.";
    InsufficientAccountPermissions = 403 "Write operations are not allowed.";
    UnauthorizedBlobOverwrite = 403 "This request is not authorized to perform blob overwrites.";
    BlobNotFound = 404 "The specified blob does not exist.";
    CannotVerifyCopySource = 404 "The specified resource does not exist.";
    ContainerNotFound = 404 "The specified container does not exist.";
    MessageNotFound = 404 "The specified message does not exist.";
    QueueNotFound = 404 "The specified queue does not exist.";
    ResourceNotFound = 404 "The specified resource does not exist.";
    TableNotFound = 404 "The table specified does not exist.";
    UnsupportedHttpVerb = 405 "The resource doesn't support specified Http Verb.";
    RequestTimeout = 408 "The request did not arrive in time.";
    BlobAlreadyExists = 409 "The specified blob already exists.";
    BlockCountExceedsLimit = 409 "The uncommitted block count cannot exceed the maximum limit of 100,000 blocks.";
    ContainerAlreadyExists = 409 "The specified container already exists.";
    ContainerBeingDeleted = 409 "The specified container is being deleted. Try operation later.";
    EntityAlreadyExists = 409 "The specified entity already exists.";
    LeaseAlreadyPresent = 409 "There is already a lease present.";
    LeaseIsBreakingAndCannotBeAcquired = 409 "There is already a breaking lease present, and cannot be acquired.";
    LeaseIsBreakingAndCannotBeChanged = 409 "The lease ID matched, but the lease is currently in breaking state and cannot be changed.";
    LeaseIsBrokenAndCannotBeRenewed = 409 "The lease ID matched, but the lease has been broken explicitly and cannot be renewed.";
    // Not Azure's. A 409, as in Azurite, because SDKs would retry a 5xx for a minute.
    MemoryLimitExceeded = 409 "The emulator's memory limit is reached. Delete messages, blobs or entities, or raise --memory-limit.";
    NoBlobLease as LeaseNotPresentWithLeaseOperation = 409 NO_BLOB_LEASE;
    NoContainerLease as LeaseNotPresentWithLeaseOperation = 409 NO_CONTAINER_LEASE;
    NoPendingCopyOperation = 409 "There is currently no pending copy operation.";
    NotBlobsLease as LeaseIdMismatchWithLeaseOperation = 409 NOT_BLOBS_LEASE;
    NotContainersLease as LeaseIdMismatchWithLeaseOperation = 409 NOT_CONTAINERS_LEASE;
    QueueAlreadyExists = 409 "The specified queue already exists.";
    QueueBeingDeleted = 409 "The specified queue is being deleted.";
    TableAlreadyExists = 409 "The table specified already exists.";
    TableBeingDeleted = 409 "The specified table is being deleted. Try operation later.";
    MissingContentLengthHeader = 411 "Content-Length HTTP header is missing.";
    BlobLeaseIdMissing as LeaseIdMissing = 412 "There is currently a lease on the blob and no lease ID was specified in the request.";
    BlobLeaseLost as LeaseLost = 412 "A lease ID was specified, but the lease for the blob has expired.";
    ConditionNotMet = 412 CONDITION_NOT_MET;
    ContainerLeaseIdMissing as LeaseIdMissing = 412 "There is currently a lease on the container and no lease ID was specified in the request.";
    ContainerLeaseLost as LeaseLost = 412 "A lease ID was specified, but the lease for the container has expired.";
    InfiniteLeaseDurationRequired = 412 "The lease ID matched, but the specified lease must be an infinite-duration lease.";
    LeaseIdMismatchWithBlobOperation = 412 NOT_BLOBS_LEASE;
    LeaseIdMismatchWithContainerOperation = 412 NOT_CONTAINERS_LEASE;
    LeaseNotPresentWithBlobOperation = 412 NO_BLOB_LEASE;
    LeaseNotPresentWithContainerOperation = 412 NO_CONTAINER_LEASE;
    SourceConditionNotMet = 412 "The source condition specified using HTTP conditional header(s) is not met.";
    TargetConditionNotMet = 412 "The target condition specified using HTTP conditional header(s) is not met.";
    UpdateConditionNotSatisfied = 412 "The update condition specified in the request was not satisfied.";
    RequestBodyTooLarge = 413 "The request body is too large and exceeds the maximum permissible limit.";
    UriTooLong as InvalidUri = 414 "The request URI is too long.";
    AtomFormatNotSupported = 415 "Atom format is not supported.";
    JsonFormatNotSupported = 415 "JSON format is not supported.";
    InvalidRange = 416 "The range specified is invalid for the current size of the resource.";
    HeadersTooLarge as InvalidInput = 431 "The request headers are too large.";
    InternalError = 500 "The server encountered an internal error. Please retry the request.";
    OperationTimedOut = 500 "The operation could not be completed within the permitted time.";
    NotImplemented = 501 IN_WORDS;
    NotInAzure as NotImplemented = 501 "The requested operation is not implemented on the specified resource.";
    ServerBusy = 503 "The server is currently unable to receive requests. Please retry your request.";
    Throttled as ServerBusy = 503 "Operations per second is over the account limit.";
}

impl Code {
    pub(crate) fn status(self) -> StatusCode {
        StatusCode::from_u16(self.row().0).expect("the table holds valid statuses")
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().1
    }

    /// The error's message, which Azure also sends as the reason phrase.
    pub(crate) fn text(self) -> &'static str {
        self.row().2
    }
}

/// A refusal: what Azure would answer, and the cause in our own words.
#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) code: Code,
    /// For the logs, so it never holds a signature, token or key.
    pub(crate) why: Cow<'static, str>,
    details: Vec<(&'static str, String)>,
    /// One that HTTP wants with its status.
    pub(crate) header: Option<Box<(HeaderName, String)>>,
}

const SOURCE_IP: &str = "SourceIP";

impl Error {
    pub(crate) fn new(code: Code, why: impl Into<Cow<'static, str>>) -> Self {
        Self { code, why: why.into(), details: Vec::new(), header: None }
    }

    /// A refusal whose cause the client is told as well, in Azure's `Reason` element.
    pub(crate) fn explained(code: Code, why: impl Into<Cow<'static, str>>) -> Self {
        Self::new(code, why).with_cause_as("Reason")
    }

    /// A refusal of credentials, with its cause in `AuthenticationErrorDetail`.
    pub(crate) fn denied(code: Code, why: impl Into<Cow<'static, str>>) -> Self {
        Self::new(code, why).with_cause_as("AuthenticationErrorDetail")
    }

    pub(crate) fn with_cause_as(self, element: &'static str) -> Self {
        let why = self.why.to_string();
        self.with(element, why)
    }

    /// Adds an element to the error's body.
    pub(crate) fn with(mut self, element: &'static str, value: impl Into<String>) -> Self {
        self.details.push((element, value.into()));
        self
    }

    pub(crate) fn missing_header(name: &'static str) -> Self {
        Self::new(Code::MissingRequiredHeader, format!("the {name} header is missing"))
            .with("HeaderName", name)
    }

    pub(crate) fn invalid_header(name: &str, value: &str, why: impl Display) -> Self {
        Self::new(Code::InvalidHeaderValue, format!("{name} {why}"))
            .with("HeaderName", name)
            .with("HeaderValue", value)
    }

    /// `feature` is a part of Azure, such as "page blobs".
    pub(crate) fn not_emulated(feature: &'static str) -> Self {
        Self::new(Code::NotImplemented, format!("Linarite does not emulate {feature}."))
    }

    pub(crate) fn invalid_range(whole_size: u64, why: String) -> Self {
        let header = (header::CONTENT_RANGE, format!("bytes */{whole_size}"));
        Self { header: Some(header.into()), ..Self::new(Code::InvalidRange, why) }
    }

    /// `allowed` has commas between the verbs.
    pub(crate) fn wrong_verb(verb: &str, allowed: &str) -> Self {
        let why = format!("this URL does not take {verb}, but {allowed}");
        let header = (header::ALLOW, allowed.to_owned());
        Self { header: Some(header.into()), ..Self::new(Code::UnsupportedHttpVerb, why) }
    }

    pub(crate) fn source_ip_mismatch(peer: IpAddr, why: String) -> Self {
        Self::denied(Code::AuthorizationSourceIPMismatch, why).with(SOURCE_IP, peer.to_string())
    }

    /// The code's text. Azure ends it with a refused address, and clients learn theirs from that.
    pub(crate) fn message(&self) -> Cow<'static, str> {
        if matches!(self.code, Code::NotImplemented | Code::InvalidInputInWords) {
            return self.why.clone();
        }
        let text = self.code.text();
        match self.details.iter().find(|(element, _)| *element == SOURCE_IP) {
            Some((_, address)) => format!("{} {address}.", text.trim_end_matches('.')).into(),
            None => text.into(),
        }
    }

    /// Whether the client is told the cause.
    pub(crate) fn is_explained(&self) -> bool {
        !self.details.is_empty()
    }

    pub(crate) fn render(&self, request_id: &str, now: Timestamp) -> Vec<u8> {
        let mut xml = Writer::new(512);
        xml.parent("Error", |xml| {
            xml.text("Code", self.code.name());
            xml.text("Message", &format!("{}\nRequestId:{request_id}\nTime:{now}", self.message()));
            for (element, value) in &self.details {
                xml.foreign_text(element, value);
            }
        });
        xml.finish()
    }
}
