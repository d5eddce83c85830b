//! What a script can ask of a further browser context, and no flag can.

use std::fmt;

use serde::Deserialize;

use crate::Viewport;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContextFeatures {
    pub is_mobile: bool,
    pub has_touch: bool,
    pub device_scale_factor: Option<f64>,
    pub screen: Option<Viewport>,
    pub bypasses_csp: bool,
    pub disables_scripts: bool,
    pub ignores_https_errors: bool,
    pub http_credentials: Option<HttpCredentials>,
}

/// The answer to a server's challenge.
#[derive(Clone, Deserialize)]
pub struct HttpCredentials {
    pub username: String,
    pub password: String,
    /// With none, any origin that asks gets them.
    pub origin: Option<String>,
}

impl fmt::Debug for HttpCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpCredentials").field("origin", &self.origin).finish_non_exhaustive()
    }
}
