//! Reading settings from `TABWARDEN_*` variables and from the settings file.

use std::{
    ffi::OsStr,
    fmt, fs, io,
    marker::PhantomData,
    path::{Path, PathBuf},
    str::FromStr,
};

use clap::{ArgAction, Args, FromArgMatches, error::ErrorKind};
use serde::{Deserialize, Deserializer, de};

use super::{Auth, Settings};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

#[derive(Clone, Copy)]
pub struct SettingsFile<'a> {
    pub path: &'a Path,
    pub must_exist: bool,
    /// The user has named it, or said that its folder is theirs.
    pub is_trusted: bool,
}

impl Settings {
    /// These flags, over the environment's variables, over the settings file.
    pub fn over_surroundings(self, file: SettingsFile<'_>) -> Result<Self, SettingsError> {
        let path = file.path.display();
        let from_file = match fs::read_to_string(file.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !file.must_exist => Self::default(),
            Err(error) => return Err(SettingsError(format!("cannot read {path}: {error}"))),
            Ok(text) => Self::from_toml(&text, file.path)?,
        };
        let authority = from_file.authority();
        if !file.is_trusted && !authority.is_empty() {
            return Err(SettingsError(format!(
                "{path} sets {}, which a file that was only found may not; if it is yours, pass --trust or --config {path}",
                authority.join(", ")
            )));
        }
        let from_variables = Self::from_variables(|name| std::env::var(name).ok())?;
        let settings = self.over(from_variables).anchored(Path::new("")).over(from_file);
        if settings.auth.iter().any(|auth| auth.origin.is_none()) {
            return Err(SettingsError(format!("--auth needs the origin that it is for: {}", Auth::SHAPE)));
        }
        Ok(settings)
    }

    pub(super) fn from_toml(text: &str, file: &Path) -> Result<Self, SettingsError> {
        // The parser's own rendering quotes the line, which may hold a password.
        let explain = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            SettingsError(format!("{}:{}: {}", file.display(), before.matches('\n').count() + 1, error.message()))
        };
        let settings: Self = toml::from_str(text).map_err(explain)?;
        Ok(settings.anchored(file.parent().unwrap_or(Path::new(""))))
    }

    /// The variable for `--max-jobs` is `TABWARDEN_MAX_JOBS`. One for a repeatable flag takes a value a line.
    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, SettingsError> {
        let command = Self::augment_args(clap::Command::new("tabwarden").no_binary_name(true));
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let mut settings = Self { data_dir: variable("TABWARDEN_DATA_DIR").map(PathBuf::from), ..Self::default() };
        for argument in command.get_arguments() {
            let name = format!("TABWARDEN_{}", argument.get_id().as_str().to_uppercase());
            let (Some(flag), Some(text)) = (argument.get_long(), variable(&name)) else { continue };
            let repeatable = matches!(argument.get_action(), ArgAction::Append);
            let values = if repeatable { text.lines().collect() } else { vec![text.as_str()] };
            let parsed = command
                .clone()
                .try_get_matches_from(values.iter().map(|value| format!("--{flag}={value}")))
                .and_then(|matches| Self::from_arg_matches(&matches));
            settings = settings.over(parsed.map_err(|error| {
                let text = error.to_string();
                let reason = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").trim();
                SettingsError(format!("{name}: {reason}"))
            })?);
        }
        Ok(settings)
    }

    /// Makes paths absolute, starting from `folder`, so that a run can resume from anywhere.
    pub fn anchored(mut self, folder: &Path) -> Self {
        let anchor = |path: &mut PathBuf| {
            let joined = folder.join(&path);
            *path = std::path::absolute(&joined).unwrap_or(joined);
        };
        let program_on_path = self.browser.take_if(|path| path.components().count() == 1);
        for field in self.fields() {
            field.downcast_mut::<Option<PathBuf>>().into_iter().flatten().for_each(anchor);
            field.downcast_mut::<Vec<PathBuf>>().into_iter().flatten().for_each(anchor);
        }
        self.site.values_mut().flat_map(|site| &mut site.profile).for_each(anchor);
        self.monitor.values_mut().for_each(|table| table.folder.push("."));
        self.monitor.values_mut().map(|table| &mut table.folder).for_each(anchor);
        self.browser = program_on_path.or(self.browser);
        self
    }
}

/// Parses a flag's value without repeating it in the error, since it may hold a password.
#[derive(Clone)]
pub(super) struct Concealed<T>(PhantomData<T>);

impl<T> Concealed<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: FromStr<Err = String> + Clone + Send + Sync + 'static> clap::builder::TypedValueParser for Concealed<T> {
    type Value = T;

    fn parse_ref(&self, _: &clap::Command, argument: Option<&clap::Arg>, value: &OsStr) -> Result<T, clap::Error> {
        value.to_string_lossy().parse().map_err(|reason| {
            let flag = argument.and_then(clap::Arg::get_long).unwrap_or_default();
            clap::Error::raw(ErrorKind::InvalidValue, format!("invalid value for --{flag}: {reason}\n"))
        })
    }
}

/// A list, or one text that stands for a list of one.
pub(super) fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    struct Visitor<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("text in quotes, or a list of such")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
            Ok(vec![T::deserialize(de::value::StrDeserializer::new(text))?])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(items))
        }
    }

    from.deserialize_any(Visitor(PhantomData))
}

/// The `[limits]` table.
pub(super) mod limit_table {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use super::super::values::{Amount, LimitValue};

    pub fn serialize<S: Serializer>(limits: &[LimitValue], to: S) -> Result<S::Ok, S::Error> {
        let mut latest = BTreeMap::new();
        latest.extend(limits.iter().map(|limit| (limit.name, Amount(limit.value.to_string()))));
        latest.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<LimitValue>, D::Error> {
        let table = BTreeMap::<String, Amount>::deserialize(from)?;
        table.iter().map(|(name, amount)| LimitValue::new(name, &amount.0).map_err(D::Error::custom)).collect()
    }
}
