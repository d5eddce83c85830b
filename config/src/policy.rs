//! Which addresses a session may reach.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Policy {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub only: bool,
}
