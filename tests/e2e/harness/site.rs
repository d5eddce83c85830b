use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{IpAddr, Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::Instant,
};

use rustls::{ConfigBuilder, ServerConfig, ServerConnection, StreamOwned, server::WantsServerCert};

use super::{PATIENCE, until};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub target: String,
    pub path: String,
    pub body: Vec<u8>,
    pub peer: IpAddr,
    pub at: Instant,
    headers: HashMap<String, String>,
}

impl Request {
    /// By lower-case name; empty if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    /// Bytes to send in place of a response, and whether the connection is then held open.
    raw: Option<bool>,
}

impl Reply {
    pub fn new(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: vec![("content-type".into(), content_type.into())], body: body.into(), raw: None }
    }

    pub fn html(body: impl AsRef<str>) -> Self {
        Self::new("text/html; charset=utf-8", format!("<!doctype html>{}", body.as_ref()))
    }

    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::new("text/plain; charset=utf-8", body)
    }

    pub fn redirect(location: &str) -> Self {
        Self::text("").status(302).header("location", location)
    }

    pub fn not_found() -> Self {
        Self::text("not found").status(404)
    }

    /// Sends these bytes, which may be none or half a response, and then nothing more.
    pub fn stall_after(bytes: impl Into<Vec<u8>>) -> Self {
        Self { raw: Some(true), ..Self::text(bytes) }
    }

    /// Sends these bytes, and hangs up.
    pub fn hang_up_after(bytes: impl Into<Vec<u8>>) -> Self {
        Self { raw: Some(false), ..Self::text(bytes) }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// Counts arrivals, so that a handler can wait for other requests or for the test.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<usize>, Condvar)>);

impl Gate {
    /// Gives the count so far, this arrival included.
    pub fn arrive(&self) -> usize {
        let mut count = self.0.0.lock().unwrap();
        *count += 1;
        self.0.1.notify_all();
        *count
    }

    pub fn wait_for(&self, arrivals: usize) {
        let waited = self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), PATIENCE, |count| *count < arrivals);
        assert!(!waited.unwrap().1.timed_out(), "the gate never had {arrivals} arrivals");
    }
}

#[derive(Default)]
struct Log {
    requests: Mutex<Vec<Request>>,
    sockets: Mutex<Vec<TcpStream>>,
    connections: AtomicUsize,
    in_handlers: AtomicUsize,
    most_in_handlers: AtomicUsize,
    closed: AtomicBool,
}

/// A web server with a thread for each connection, so a handler may block.
pub struct Site {
    pub origin: String,
    /// In PEM; empty for plain HTTP.
    pub certificate: String,
    log: Arc<Log>,
}

impl Site {
    pub fn new(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1", handler)
    }

    /// Answers each request with its path and query.
    pub fn echo() -> Self {
        Self::new(|request| Reply::text(request.target.as_str()))
    }

    /// Never answers the first request for `path`, which gives a test a job in mid-flight.
    pub fn echo_stalling_once_at(path: &'static str) -> Self {
        let asked = Gate::default();
        Self::new(move |request| match request.path == path && asked.arrive() == 1 {
            true => Reply::stall_after(""),
            false => Reply::text(request.target.as_str()),
        })
    }

    /// HTTPS, with a certificate that nobody trusts.
    pub fn secure(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let tls = tls_builder().with_single_cert(vec![made.cert.der().clone()], made.signing_key.into()).unwrap();
        let mut site = Self::listen("127.0.0.1", Some(Arc::new(tls)), handler);
        site.certificate = made.cert.pem();
        site
    }

    /// Serves each HTML body at its path.
    pub fn pages(pages: &[(&str, &str)]) -> Self {
        let pages: HashMap<_, _> = pages.iter().map(|(path, body)| (path.to_string(), Reply::html(body))).collect();
        Self::new(move |request| pages.get(&request.path).cloned().unwrap_or_else(Reply::not_found))
    }

    /// Another loopback `host`, such as 127.0.0.2, is another site to the browser.
    pub fn at(host: &str, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(host, None, handler)
    }

    fn listen(
        host: &str,
        tls: Option<Arc<ServerConfig>>,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let site = Self {
            origin: format!("{scheme}://{}", listener.local_addr().unwrap()),
            certificate: String::new(),
            log: Arc::default(),
        };
        let (log, handler) = (site.log.clone(), Arc::new(handler));
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !log.closed.load(Ordering::SeqCst)) {
                log.connections.fetch_add(1, Ordering::SeqCst);
                let (log, handler, tls) = (log.clone(), handler.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        serve(StreamOwned::new(ServerConnection::new(tls).ok()?, &socket), &socket, &log, &*handler)
                    }
                    None => serve(&socket, &socket, &log, &*handler),
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.requests.lock().unwrap().iter().filter(|request| request.path != "/favicon.ico").cloned().collect()
    }

    /// The requested paths, with their queries, in order.
    pub fn hits(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.target).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, target: &str) {
        until(&format!("a request for {target}"), || self.hits().iter().any(|hit| hit == target));
    }

    /// The most requests that were waiting for their answers together.
    pub fn most_at_once(&self) -> usize {
        self.log.most_in_handlers.load(Ordering::SeqCst)
    }

    pub fn connections(&self) -> usize {
        self.log.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.log.closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.origin.split_once("://").unwrap().1);
        for socket in self.log.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

pub fn tls_builder() -> ConfigBuilder<ServerConfig, WantsServerCert> {
    let builder = ServerConfig::builder_with_provider(tabwarden_egress::crypto());
    builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth()
}

fn serve(stream: impl Read + Write, socket: &TcpStream, log: &Log, handler: &impl Fn(&Request) -> Reply) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut stream = BufReader::new(stream);
    loop {
        let request = read_request(&mut stream, socket.peer_addr().ok()?.ip())?;
        log.requests.lock().unwrap().push(request.clone());
        log.most_in_handlers.fetch_max(log.in_handlers.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        let Reply { status, headers, body, raw } = handler(&request);
        log.in_handlers.fetch_sub(1, Ordering::SeqCst);
        if let Some(stall) = raw {
            stream.get_mut().write_all(&body).ok()?;
            return stall.then(|| log.sockets.lock().unwrap().extend(socket.try_clone()));
        }
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {status} Status\r\n{headers}content-length: {}\r\n\r\n", body.len());
        stream
            .get_mut()
            .write_all(&[head.as_bytes(), if request.method == "HEAD" { &[] } else { &body }].concat())
            .ok()?;
    }
}

fn read_request(reader: &mut impl BufRead, peer: IpAddr) -> Option<Request> {
    let head: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut start = head.first()?.split(' ');
    let (method, target) = (start.next()?.to_owned(), start.next()?.to_owned());
    let fields = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers: HashMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        method,
        path: target.split('?').next()?.to_owned(),
        target,
        headers,
        body,
        peer,
        at: Instant::now(),
    })
}
