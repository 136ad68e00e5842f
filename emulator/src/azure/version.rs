//! API versions. Any real date is one, so that an SDK newer than the emulator works.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The date as the number YYYYMMDD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Version(u32);

#[expect(clippy::inconsistent_digit_grouping, reason = "the groups are year, month and day")]
impl Version {
    pub(crate) const SERVICE_SAS: Self = Self(2012_02_12);
    pub(crate) const SAS_SETS_HEADERS: Self = Self(2013_08_15);
    pub(crate) const SAS_NAMES_SERVICE: Self = Self(2015_02_21);
    pub(crate) const ACCOUNT_SAS: Self = Self(2015_04_05);
    pub(crate) const PUT_RETURNS_MESSAGE: Self = Self(2016_05_31);
    pub(crate) const LARGE_BLOCKS: Self = Self(2016_05_31);
    pub(crate) const LONG_TTL: Self = Self(2017_07_29);
    pub(crate) const BEARER: Self = Self(2017_11_09);
    pub(crate) const SAS_SIGNS_RESOURCE_KIND: Self = Self(2018_11_09);
    pub(crate) const CRC64: Self = Self(2019_02_02);
    pub(crate) const ECHOES_CLIENT_REQUEST_ID: Self = Self(2019_02_02);
    pub(crate) const REPORTS_NAMESPACE: Self = Self(2019_07_07);
    pub(crate) const HUGE_BLOCKS: Self = Self(2019_12_12);
    pub(crate) const BEARER_CHALLENGE: Self = Self(2019_12_12);
    pub(crate) const SAS_SIGNS_OBJECT_IDS: Self = Self(2020_02_10);
    pub(crate) const ENCRYPTION_SCOPE: Self = Self(2020_12_06);
    pub(crate) const DELEGATION_SAS: Self = Self(2025_07_05);
    pub(crate) const SAS_SIGNS_REQUEST: Self = Self(2026_04_06);
    /// Assumed for a request that names no version.
    pub(crate) const NEWEST: Self = Self(2026_10_06);

    pub(crate) fn parse(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<Self> {
        let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text.as_ref() else { return None };
        let number = [y0, y1, y2, y3, m0, m1, d0, d1]
            .into_iter()
            .try_fold(0, |number, digit| Some(number * 10 + char::from(digit).to_digit(10)?))?;
        let month = time::Month::try_from(u8::try_from(number / 100 % 100).ok()?).ok()?;
        let (day, days) = (number % 100, || month.length((number / 10_000).cast_signed()));
        (day > 0 && (day <= 28 || day <= days().into())).then_some(Self(number))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04}-{:02}-{:02}", self.0 / 10_000, self.0 / 100 % 100, self.0 % 100)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
            .ok_or_else(|| format!("{text:?} is not a version such as {}", Self::NEWEST))
    }
}
