//! The macro that turns the table into parameter types, a decoder and descriptions.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Bound on `sys`, and kept stable.
    Script,
    /// Used by the façades (`fs`, `$`, `page`), and free to change. The supervisor trusts these calls no more than others.
    Facade,
}

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub audience: Audience,
    pub doc: &'static str,
    pub params: &'static [Param],
    /// A TypeScript type.
    pub result: &'static str,
}

#[derive(Debug)]
pub struct Param {
    /// As the Rust field spells it; scripts write `script_name`.
    pub field: &'static str,
    /// A TypeScript type.
    pub kind: &'static str,
    pub required: bool,
    pub doc: &'static str,
}

impl Param {
    pub fn script_name(&self) -> String {
        let mut words = self.field.trim_start_matches("r#").split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |name, word| name + &word[..1].to_ascii_uppercase() + &word[1..])
    }
}

/// A parameter type's name in TypeScript.
pub trait Described {
    const KIND: &'static str;
    const REQUIRED: bool = true;
}

impl<T: Described> Described for Option<T> {
    const KIND: &'static str = T::KIND;
    const REQUIRED: bool = false;
}

pub(super) fn decode_params<T: DeserializeOwned>(op: &str, params: &RawValue) -> Result<T, Fault> {
    let text = if params.get() == "null" { "{}" } else { params.get() };
    if !text.starts_with('{') {
        return Err(Fault::bad_input(format!("sys.{op} takes one object of named parameters; see sys.help()")));
    }
    let (mut json, mut unknown) = (serde_json::Deserializer::from_str(text), None);
    // An `Option` shows in a path as a question mark.
    let mut note = |path: serde_ignored::Path| _ = unknown.get_or_insert_with(|| path.to_string().replace(".?.", "."));
    let decoded = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut json, &mut note));
    // This comes first, since a misspelt name is the usual reason for a missing one.
    unknown.map(|path| super::unused::refuse_unknown(op, &path)).transpose()?;
    decoded.map_err(|error| {
        let path = error.path().to_string();
        let field = if path == "." { String::new() } else { format!("`{path}`: ") };
        // The position is one in the wire's JSON, which the script never saw.
        let reason = error.inner().to_string();
        let reason = reason.rsplit_once(" at line ").map_or(reason.as_str(), |(reason, _)| reason);
        Fault::bad_input(format!("sys.{op}: {field}{reason}; see sys.help()"))
    })
}

/// One kind of call: those that the supervisor answers, or those that a page's back end does.
macro_rules! calls {
    ($(#[$kind_doc:meta])* $Kind:ident {$(
        $(#[doc = $doc:literal])+
        $audience:ident $name:literal => $variant:ident {
            $($(#[doc = $field_doc:literal])* $field:ident: $kind:ty,)*
        } -> $result:literal, |$call:pat_param| $traits:expr;
    )*}) => {
        $(
            $(#[doc = $doc])+
            #[derive(Clone, Debug, serde::Deserialize)]
            #[serde(rename_all = "camelCase")]
            pub struct $variant {
                $($(#[doc = $field_doc])* pub $field: $kind,)*
                /// The call's own deadline, counted from when the guest made it.
                pub timeout_ms: Option<Millis>,
            }
        )*

        $(#[$kind_doc])*
        #[derive(Clone, Debug)]
        pub enum $Kind {
            $($variant($variant),)*
        }

        impl $Kind {
            pub(super) const SPECS: &[Spec] = &[$(Spec {
                name: $name,
                audience: Audience::$audience,
                doc: concat!($($doc),+).trim_ascii(),
                params: &[$(Param {
                    field: stringify!($field),
                    kind: <$kind as Described>::KIND,
                    required: <$kind as Described>::REQUIRED,
                    doc: concat!($($field_doc),*).trim_ascii(),
                },)*],
                result: $result,
            },)*];

            /// `None` if `op` is not of this kind.
            pub(super) fn decode(op: &str, params: &serde_json::value::RawValue) -> Option<Result<Syscall, Fault>> {
                match op {
                    $($name => Some(decode_params(op, params).map(|params: $variant| {
                        let (timeout, traits) = (params.timeout_ms.map(|millis| millis.0), {
                            let $call = &params;
                            $traits
                        });
                        Syscall { name: $name, timeout, traits, call: Self::$variant(params).into() }
                    })),)*
                    _ => None,
                }
            }
        }
    };
}
pub(super) use calls;
