//! What follows from the declaration of a setting.

/// A setting that a server's callers may give.
pub struct CallerOption {
    /// As the HTTP API spells it.
    pub name: &'static str,
    pub description: &'static str,
    /// As JSON. It gives the type too.
    pub example: &'static str,
}

/// `layers` names a function of `layers.rs`, `trust` one of `trust.rs`, and `caller` one of `narrowing.rs` with the
/// option's name and an example.
macro_rules! settings {
    ($(
        #[doc = $doc:literal]
        $(#[$attribute:meta])*
        $name:ident: $type:ty = { layers: $layers:ident, trust: $trust:ident, caller: $caller:ident $(($option:literal, $example:tt))? },
    )*) => {
        /// One source's settings, or several laid over each other. What is unset has its default.
        #[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
        #[serde(default, deny_unknown_fields)]
        #[command(about = None, long_about = None)]
        pub struct Settings {
            $(#[doc = $doc] $(#[$attribute])* pub $name: $type,)*
        }

        impl Settings {
            pub const CALLER_OPTIONS: &[CallerOption] = &[
                $($(CallerOption { name: $option, description: $doc.trim_ascii(), example: stringify!($example) },)?)*
            ];

            fn layer_each(self, lower: Self) -> Self {
                Self { $($name: layers::$layers(self.$name, lower.$name),)* }
            }

            fn narrow_each(&self, asked: &Self) -> Self {
                Self { $($name: narrowing::$caller(&self.$name, &asked.$name),)* }
            }

            fn keys_that_need_trust(&self) -> Vec<&'static str> {
                let keys = [$((stringify!($name), trust::$trust(&self.$name))),*];
                keys.into_iter().filter_map(|(key, needs_trust)| needs_trust.then_some(key)).collect()
            }

            fn fields(&mut self) -> Vec<&mut dyn std::any::Any> {
                vec![$(&mut self.$name),*]
            }
        }
    };
}
