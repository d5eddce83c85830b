//! Internal to tabwarden, with no stable API: Chromium's launch, its CDP transport and page operations.
