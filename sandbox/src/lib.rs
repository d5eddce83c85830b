//! Internal to tabwarden, with no stable API: the jailed guest process.
