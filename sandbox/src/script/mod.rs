//! A user's files, and what becomes of them before QuickJS sees them.

pub mod names;
