//! The demo's shop. `/shop/N` is rendered by its script; `/item/N` comes whole from the server.

use std::{convert::Infallible, io, net::Ipv4Addr};

use http_body_util::Full;
use hyper::{Request, Response, body::Bytes, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::process::runtime;

const MATERIALS: [&str; 6] = ["Oak", "Copper", "Linen", "Slate", "Glass", "Wool"];
const THINGS: [&str; 6] = ["lamp", "bowl", "stool", "tray", "vase", "shelf"];
const ITEMS: usize = MATERIALS.len() * THINGS.len();
const PER_PAGE: usize = 3;
const PAGES: usize = ITEMS / PER_PAGE;
/// The shop lists the first of these alone, but each item has a page in all of them.
const SIZES: [&str; 5] = ["", ", small", ", large", ", set of 2", ", set of 4"];
pub const ITEM_PAGES: usize = ITEMS * SIZES.len();

/// Serves on a thread of its own until the process ends, and gives the site's origin.
pub fn start(port: u16) -> io::Result<String> {
    let runtime = runtime()?;
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
    let origin = format!("http://{}", listener.local_addr()?);
    let accept = async move {
        while let Ok((socket, _)) = listener.accept().await {
            let service = service_fn(|request| async move { Ok::<_, Infallible>(answer(&request)) });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        }
    };
    std::thread::Builder::new().name("demo site".into()).spawn(move || runtime.block_on(accept))?;
    Ok(origin)
}

fn item(id: usize) -> Value {
    let (material, thing) = (MATERIALS[(id - 1) % MATERIALS.len()], THINGS[(id - 1) % ITEMS / MATERIALS.len()]);
    let size = SIZES[(id - 1) / ITEMS];
    json!({ "id": id, "name": format!("{material} {thing}{size}"), "price": format!("{}.50", 8 + id * 17 % 60) })
}

fn item_page(id: usize) -> String {
    let item = item(id);
    let field = |name: &str| item[name].as_str().unwrap_or_default();
    let page = include_str!("item.html").replace("{{name}}", field("name")).replace("{{price}}", field("price"));
    page.replace("{{related}}", &(id % ITEMS + 1).to_string())
}

fn answer<B>(request: &Request<B>) -> Response<Full<Bytes>> {
    const HTML: &str = "text/html; charset=utf-8";
    let path = request.uri().path();
    let number = |prefix, last| path.strip_prefix(prefix)?.parse::<usize>().ok().filter(|n| (1..=last).contains(n));
    let (status, kind, body) = match (path, number("/shop/", PAGES), number("/item/", ITEM_PAGES)) {
        ("/", ..) | (_, Some(_), _) => (200, HTML, include_str!("shop.html").to_owned()),
        (.., Some(id)) => (200, HTML, item_page(id)),
        ("/shop.js", ..) => (200, "text/javascript", include_str!("shop.js").to_owned()),
        ("/shop.css", ..) => (200, "text/css", include_str!("shop.css").to_owned()),
        ("/api/items", ..) => {
            let items: Vec<_> = (1..=ITEMS).map(item).collect();
            (200, "application/json", json!({ "perPage": PER_PAGE, "items": items }).to_string())
        }
        _ => (404, "text/plain", "There is no such page.".to_owned()),
    };
    Response::builder().status(status).header("content-type", kind).body(body.into()).unwrap_or_default()
}
