use std::net::Ipv4Addr;

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::*;

fn policy(allow: &[&str], deny: &[&str], only: bool) -> Policy {
    let rules = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
    Policy { allow: rules(allow), deny: rules(deny), only, ceiling: None }
}

fn at(host: &str) -> Endpoint {
    Endpoint::parse(host, 8080).unwrap()
}

/// Both stages, as the guard applies them.
fn decide(policy: &Policy, host: &str, resolved: &str) -> Result<Permit, Denial> {
    let endpoint = at(host);
    match policy.judge(&endpoint) {
        Verdict::Denied(denial) => Err(denial),
        _ => policy.judge_resolved(&endpoint, endpoint.address().unwrap_or_else(|| resolved.parse().unwrap())),
    }
}

fn refusal_of(host: &str) -> String {
    decide(&Policy::default(), host, "8.8.8.8").map_or_else(|denial| denial.refusal.to_string(), |_| "allowed".into())
}

#[test]
fn each_range_is_refused_from_its_first_address_to_its_last() {
    for (kind, blocks) in [
        ("loopback", "127.0.0.0/8 ::1/128"),
        ("private", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10"),
        ("link-local", "169.254.0.0/16 fe80::/10"),
        ("carrier-grade NAT", "100.64.0.0/10"),
        ("multicast", "224.0.0.0/4 ff00::/8"),
        ("benchmarking", "198.18.0.0/15"),
        ("documentation", "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 3fff::/20"),
        ("reserved", "0.0.0.0/8 192.0.0.0/24 192.88.99.0/24 240.0.0.0/4 2001::/23 ::/3 4000::/2"),
    ] {
        for block in blocks.split(' ').map(|block| block.parse::<ipnet::IpNet>().unwrap()) {
            for address in [block.network(), block.broadcast()] {
                assert!(refusal_of(&address.to_string()).contains(kind), "{address} is not {kind}");
            }
        }
    }
    assert_eq!(refusal_of("8000::"), "is in the reserved range 8000::/1");
}

#[test]
fn the_neighbours_of_each_range_are_public() {
    let neighbours = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
        169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 191.255.255.255 192.0.1.0 192.0.3.0 192.88.98.255 \
        192.88.100.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 198.51.99.255 198.51.101.0 203.0.112.255 \
        203.0.114.0 223.255.255.255 2000:: 2001:200:: 2001:db7:: 2001:db9:: 3ffe:: 3fff:1000::";
    for address in neighbours.split_whitespace() {
        assert_eq!(refusal_of(address), "allowed", "{address}");
    }
}

#[test]
fn an_embedded_address_is_judged_as_itself() {
    for (private, public, public_is_reachable) in [
        ("::ffff:10.0.0.1", "::ffff:8.8.8.8", true),
        ("64:ff9b::10.0.0.1", "64:ff9b::8.8.8.8", true),
        ("2002:a00:1::1", "2002:808:808::1", true),
        ("2600::5efe:10.0.0.1", "2600::200:5efe:8.8.8.8", true),
        ("::10.0.0.1", "::8.8.8.8", false),
        ("::ffff:0:10.0.0.1", "::ffff:0:8.8.8.8", false),
        ("64:ff9b:1::10.0.0.1", "64:ff9b:1::8.8.8.8", false),
        ("2001:0:1:2:3:4:f5ff:fffe", "2001:0:1:2:3:4:f7f7:f7f7", false),
    ] {
        assert_eq!(refusal_of(private), "is in the private range 10.0.0.0/8", "{private}");
        assert_eq!(refusal_of(public) == "allowed", public_is_reachable, "{public}");
        let denial = decide(&policy(&["::/0"], &["8.8.8.0/24"], false), public, "").unwrap_err();
        assert_eq!(denial.refusal.to_string(), "matches --deny 8.8.8.0/24", "{public}");
    }
}

#[test]
fn local_names_are_refused_without_a_look_up() {
    let names = "localhost LOCALHOST. ip6-loopback intranet a.localhost a.local a.b.internal a.lan a.home.arpa";
    for name in names.split(' ') {
        let Verdict::Denied(denial) = Policy::default().judge(&at(name)) else { panic!("{name} passed") };
        assert_eq!(denial.refusal, Refusal::LocalName);
    }
    assert_eq!(refusal_of("local.example.com"), "allowed");
    assert_eq!(Endpoint::parse("localhost..", 80), None);
}

#[test]
fn rules_match_what_they_name() {
    for (allow, deny, only, host, resolved, allowed) in [
        ("", "", false, "a.example", "10.0.0.1", false),
        ("http://127.0.0.1:8080", "", false, "127.0.0.1", "", true),
        ("wss://127.0.0.1:8080/", "", false, "127.0.0.1", "", true),
        ("http://127.0.0.1:8081", "", false, "127.0.0.1", "", false),
        ("http://127.0.0.1:8080", "", false, "localhost", "127.0.0.1", false),
        ("localhost", "", false, "localhost", "::1", true),
        ("a.example", "", false, "a.example", "10.0.0.1", true),
        ("a.example", "", false, "a.example", "169.254.1.1", false),
        ("169.254.1.1", "", false, "169.254.1.1", "", true),
        ("*.a.example", "", true, "x.y.a.example", "8.8.8.8", true),
        ("*.a.example", "", true, "a.example", "8.8.8.8", false),
        ("*.a.example", "", true, "xa.example", "8.8.8.8", false),
        ("10.0.0.0/8", "", true, "db.internal", "10.0.0.1", true),
        ("10.0.0.0/8", "", false, "db.internal", "8.8.8.8", false),
        ("10.0.0.0/8", "", false, "64:ff9b::10.0.0.1", "", false),
        ("10.0.0.0/8", "10.0.0.1", false, "db.internal", "::ffff:10.0.0.1", false),
        ("a.example", "8.8.8.0/24", false, "a.example", "8.8.8.8", false),
        ("", "::ffff:8.8.8.0/120", false, "8.8.8.8", "", false),
        ("", "bücher.example", false, "XN--bcher-kva.example.", "8.8.8.8", false),
        ("", "a.example:8081", false, "a.example", "8.8.8.8", true),
    ] {
        let listed = |rule: &'static str| rule.split_whitespace().collect::<Vec<_>>();
        let verdict = decide(&policy(&listed(allow), &listed(deny), only), host, resolved);
        assert_eq!(verdict.is_ok(), allowed, "--allow {allow} --deny {deny}: {host} at {resolved} gave {verdict:?}");
    }
}

#[test]
fn a_denial_names_its_rule_and_its_remedy() {
    assert_eq!(
        decide(&Policy::default(), "a.example", "10.0.0.1").unwrap_err().to_string(),
        "the network policy refused a.example:8080 (at 10.0.0.1), which is in the private range 10.0.0.0/8; \
         to reach it, pass --allow http://a.example:8080"
    );
}

#[test]
fn a_malformed_rule_says_what_is_wrong() {
    for (text, problem) in [
        ("", "no valid host"),
        ("*", "* may only begin a suffix"),
        ("https://*.a.example", "has no scheme"),
        ("*.a.example:80", "with no port"),
        (".a.example", "begins with *."),
        ("a.example,b.example", "each rule on its own"),
        ("https://a.example/shop", "no path"),
        ("ftp://a.example", "scheme"),
        ("10.0.0.0/33", "prefix length"),
        ("a.example:99999", "port"),
    ] {
        let error = text.parse::<Rule>().unwrap_err().to_string();
        assert!(error.contains(problem) && error.contains("Write an origin"), "{error}");
    }
}

const HOSTS: &[&str] = &["a.example", "x.a.example", "localhost", "127.0.0.1", "8.8.8.8", "[::1]", "169.254.1.1"];
const ADDRESSES: &[&str] = &["127.0.0.1", "8.8.8.8", "::1", "10.0.0.1", "169.254.1.1", "2002:a9fe:101::"];

fn rules() -> impl Strategy<Value = Vec<Rule>> {
    let text = prop_oneof![
        select(HOSTS).prop_map(String::from),
        (select(HOSTS), select(&[80, 443, 8080][..])).prop_map(|(host, port)| format!("https://{host}:{port}")),
        select(&["*.example", "*.a.example", "127.0.0.0/8", "8.0.0.0/8", "0.0.0.0/0", "::/0"][..]).prop_map_into(),
    ];
    vec(text.prop_map(|text| text.parse().unwrap()), 0..4)
}

fn policies() -> impl Strategy<Value = Policy> {
    (rules(), rules(), any::<bool>()).prop_map(|(allow, deny, only)| Policy { allow, deny, only, ceiling: None })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn deny_wins(mut policy in policies(), host in select(HOSTS), address in select(ADDRESSES)) {
        if let Ok(Permit::Rule(rule)) = decide(&policy, host, address) {
            policy.deny.push(rule);
            prop_assert!(decide(&policy, host, address).is_err());
        }
        policy.allow.push(host.parse().unwrap());
        policy.deny.push(host.parse().unwrap());
        prop_assert!(matches!(decide(&policy, host, address).unwrap_err().refusal, Refusal::Rule(_)));
    }

    #[test]
    fn only_keeps_just_what_a_rule_allows(policy in policies(), host in select(HOSTS), address in select(ADDRESSES)) {
        let open = decide(&Policy { only: false, ..policy.clone() }, host, address).ok();
        let closed = decide(&Policy { only: true, ..policy }, host, address).ok();
        prop_assert_eq!(closed, open.filter(|permit| *permit != Permit::Public));
    }

    #[test]
    fn following_the_advice_lifts_a_denial(
        mut policy in policies(), host in select(HOSTS), address in select(ADDRESSES),
    ) {
        policy.deny.clear();
        // Once for the name, and once for its address.
        for _ in 0..2 {
            if let Err(denial) = decide(&policy, host, address) {
                policy.allow.push(denial.remedy().unwrap().parse().unwrap());
            }
        }
        prop_assert!(decide(&policy, host, address).is_ok());
    }

    #[test]
    fn spellings_of_an_address_agree(policy in policies(), number in any::<u32>()) {
        let address = Ipv4Addr::from(number);
        let [a, b, c, d] = address.octets();
        for spelling in [
            format!("{number}"),
            format!("{number:#x}"),
            format!("0{a:o}.0x{b:X}.{c}.{d}."),
            format!("{a}.{}", number & 0xff_ffff),
            format!("[::ffff:{address}]"),
            format!("::FFFF:{:x}:{:x}", number >> 16, number & 0xffff),
        ] {
            prop_assert_eq!(policy.judge(&at(&spelling)), policy.judge(&at(&address.to_string())));
        }
    }

    #[test]
    fn a_rule_reads_back_as_it_is_written(rules in rules(), noise in "[a0-9:./*\\[\\]%é-]{0,12}") {
        for rule in rules.into_iter().chain(noise.parse()) {
            prop_assert_eq!(rule.to_string().parse(), Ok(rule));
        }
    }
}
