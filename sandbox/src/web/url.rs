//! Parsing for `URL` and `URLSearchParams`.

use rquickjs::{Ctx, Object, Result, function::Func};
use tabwarden_protocol::LinkBase;
use url::{Url, form_urlencoded, quirks};

type Getter = fn(&Url) -> &str;

const PARTS: [(&str, Getter); 10] = [
    ("href", quirks::href),
    ("protocol", quirks::protocol),
    ("username", quirks::username),
    ("password", quirks::password),
    ("host", quirks::host),
    ("hostname", quirks::hostname),
    ("port", quirks::port),
    ("pathname", quirks::pathname),
    ("search", quirks::search),
    ("hash", quirks::hash),
];

pub fn install(native: &Object) -> Result<()> {
    native.set("parse", Func::from(parse))?;
    native.set("resolve", Func::from(resolve))?;
    native.set("change", Func::from(change))?;
    native.set("parseQuery", Func::from(parse_query))?;
    native.set("encodeQuery", Func::from(encode_query))
}

fn parts<'js>(ctx: Ctx<'js>, url: &Url) -> Result<Object<'js>> {
    let parts = Object::new(ctx)?;
    for (name, get) in PARTS {
        parts.set(name, get(url))?;
    }
    parts.set("origin", quirks::origin(url))?;
    Ok(parts)
}

fn parse(ctx: Ctx, text: String, base: Option<String>) -> Result<Option<Object>> {
    let url = match base {
        Some(base) => Url::parse(&base).and_then(|base| base.join(&text)),
        None => Url::parse(&text),
    };
    url.ok().map(|url| parts(ctx, &url)).transpose()
}

fn resolve(link: String, base: String, charset: String) -> Option<String> {
    LinkBase::new(base.parse().ok(), &charset).resolve(&link).ok().map(Into::into)
}

fn change(ctx: Ctx, href: String, part: String, value: String) -> Result<Option<Object>> {
    let Ok(mut url) = Url::parse(&href) else { return Ok(None) };
    // As on the web, a value that does not fit leaves the URL as it was.
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return Ok(None),
    }
    parts(ctx, &url).map(Some)
}

fn parse_query(ctx: Ctx, query: String) -> Result<rquickjs::Array> {
    // Straight into the heap, where a flood of pairs meets its limit.
    let pairs = rquickjs::Array::new(ctx)?;
    for (index, (name, value)) in form_urlencoded::parse(query.as_bytes()).enumerate() {
        pairs.set(index, vec![&*name, &*value])?;
    }
    Ok(pairs)
}

fn encode_query(text: String) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
