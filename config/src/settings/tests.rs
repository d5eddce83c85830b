use std::{path::Path, time::Duration};

use clap::{Args, FromArgMatches};

use super::*;

fn try_flags(words: &[&str]) -> Result<Settings, clap::Error> {
    let command = Settings::augment_args(clap::Command::new("run").no_binary_name(true));
    Settings::from_arg_matches(&command.try_get_matches_from(words)?)
}

fn flags(words: &[&str]) -> Settings {
    try_flags(words).unwrap()
}

fn file(text: &str) -> Settings {
    Settings::from_toml(text, Path::new("/project/tabwarden.toml")).unwrap()
}

fn variables(pairs: &[(&str, &str)]) -> Result<Settings, SettingsError> {
    Settings::from_variables(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
}

#[test]
fn flags_win_over_variables_which_win_over_the_file() {
    let from_file = file("retries = 5\ntimeout = '9s'\nmax-depth = 3\nrobots = true\ndeny = 'a.example'");
    let from_variables = variables(&[("TABWARDEN_RETRIES", "4"), ("TABWARDEN_TIMEOUT", "1.5s")]).unwrap();
    let settings =
        flags(&["--retries", "0", "--robots=no", "--deny", "b.example"]).over(from_variables).over(from_file);
    assert_eq!((settings.retries, settings.max_depth, settings.robots), (Some(0), Some(3), Some(false)));
    assert_eq!(settings.timeout, Some(Period(Duration::from_millis(1500))));
    assert_eq!(settings.deny.len(), 2);
}

#[test]
fn limits_take_sizes_times_and_counts() {
    let from_file = file("[limits]\nheap_bytes = '256MiB'\ntabs = 4\ncall_ms = '45s'");
    let limits = flags(&["--limit", "tabs=8"]).over(from_file).limits();
    assert_eq!((limits.heap_bytes, limits.tabs, limits.call_ms), (256 << 20, 8, 45_000));
    for (name, ..) in Limits::ALL {
        assert_eq!(flags(&["--limit", &format!("{name}=7")]).limits().by_name(name), Some(&mut 7));
    }
}

#[test]
fn a_mistake_names_its_place_and_repeats_no_password() {
    for (text, expected) in [
        ("jobs = 2\nretrys = 1", "tabwarden.toml:2: unknown field `retrys`, expected one of"),
        ("timeout = 30", "tabwarden.toml:1: expected a time with its unit"),
        ("[limits]\nheap = 1", "there is no limit `heap`; the limits are heap_bytes"),
        ("[site.'a.example']\n\ndealy = '1s'", "tabwarden.toml:3: unknown field `dealy`"),
        ("header = 'Host: a.example'", "host belongs to the connection"),
        ("[site.'https://a.example']", "a site is a host"),
        ("proxy = 'ftp://ada:hunter2@proxy.example'", "tabwarden.toml:1: expected http://HOST:PORT"),
    ] {
        let error = Settings::from_toml(text, Path::new("tabwarden.toml")).err().unwrap().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
    let error = variables(&[("TABWARDEN_JOBS", "many")]).err().unwrap().to_string();
    assert!(error.starts_with("TABWARDEN_JOBS: invalid value 'many'"), "{error}");
    let error = try_flags(&["--auth", "https://a.example=hunter2"]).err().unwrap().to_string();
    assert!(error.contains("ORIGIN=USER:PASSWORD") && !error.contains("hunter2"), "{error}");
}

#[test]
fn the_most_specific_site_wins_and_a_flag_wins_over_it() {
    let settings = file(
        "per_host = 9
        [site.'*.example.com']
        per_host = 2
        profile = 'ada.json'
        [site.'Shop.example.com']
        per_host = 1",
    );
    let per_host = |settings: &Settings, host| settings.for_host(host).per_host.unwrap().get();
    let hosts = ["shop.example.com", "www.example.com", "notexample.com"];
    assert_eq!(hosts.map(|host| per_host(&settings, host)), [1, 2, 9]);
    assert_eq!(settings.for_host("shop.example.com").profile.unwrap(), Path::new("/project/ada.json"));
    assert_eq!(per_host(&flags(&["--per-host", "5"]).over(settings), "shop.example.com"), 5);
}

#[test]
fn credentials_are_withheld_and_asked_for_again() {
    let from_file = || file("[site.'a.example']\nauth = 'ada:hunter2'\ndelay = '1s'");
    let given = || flags(&["--proxy", "http://ada:hunter2@proxy.example:8080", "--header", "X-Key: hunter2"]);
    let (stored, withheld) = given().over(from_file()).storable();
    assert_eq!(stored.passwords(), [""; 0]);

    let missing = stored.clone().resumed(&withheld, flags(&[]), flags(&[])).err().unwrap();
    assert_eq!(Vec::from_iter(missing), ["--header x-key", "--proxy", "auth in [site.\"a.example\"]"]);
    let resumed = stored.resumed(&withheld, given(), given().over(from_file())).ok().unwrap();
    assert_eq!(resumed.passwords(), ["hunter2"; 3]);
}

#[test]
fn a_file_needs_trust_for_programs_files_variables_and_addresses_alone() {
    let tuning = "timeout = '9s'\nonly = true\ndeny = 'a.example'\ninsecure = false\nlimits.tabs = 4\nsite.'a.example'.delay = '1s'";
    assert_eq!(file(tuning).authority(), [""; 0]);
    for key in [
        "browser",
        "setup",
        "profile",
        "context",
        "secret",
        "allow",
        "connect",
        "nats",
        "nats_creds",
        "nats_ca",
        "data_dir",
    ] {
        assert_eq!(file(&format!("{key} = 'a.example'")).authority(), [key]);
    }
    let others = file("retry_writes = true\ninsecure = true\nsite.'a.example'.proxy = 'p.example:1'");
    assert_eq!(others.authority(), ["retry_writes", "insecure", "proxy in [site.\"a.example\"]"]);
}

#[test]
fn a_token_in_the_address_of_a_browser_is_not_stored() {
    for (address, is_stored) in [
        ("127.0.0.1:9222", true),
        ("ws://127.0.0.1:9222/devtools/browser/1f0c", true),
        ("wss://a.example/token/devtools/browser", false),
        ("https://a.example?token=t", false),
        ("wss://ada:t@a.example", false),
    ] {
        assert_eq!(flags(&["--connect", address]).storable().0.connect.is_some(), is_stored, "{address}");
    }
}
