//! A caller of tabwarden's HTTP server. It sends whatever headers a test gives it, wrong ones too.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::{Case, PATIENCE, Running, until};

#[derive(Clone)]
pub struct Client {
    pub origin: String,
    headers: Vec<(String, String)>,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Client {
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.into(), headers: Vec::new() }.with("host", origin.trim_start_matches("http://"))
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|(other, _)| other != name).cloned();
        Self { origin: self.origin.clone(), headers: others.chain([(name.into(), value.into())]).collect() }
    }

    /// Gives the answer's head, and leaves its body unread.
    pub fn open(&self, method: &str, path: &str, body: &str) -> (String, BufReader<TcpStream>) {
        let mut socket = TcpStream::connect(self.origin.trim_start_matches("http://")).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let framing = format!("connection: close\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
        socket.write_all(format!("{method} {path} HTTP/1.1\r\n{headers}{framing}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut reader = BufReader::new(socket);
        let head: Vec<_> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        (head.join("\n").to_lowercase(), reader)
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Answer {
        let (head, reader) = self.open(method, path, body);
        Answer { status: head[9..12].parse().unwrap(), body: Self::read_body(&head, reader), head }
    }

    pub fn read_body(head: &str, mut reader: impl BufRead) -> Vec<u8> {
        let mut body = Vec::new();
        if !head.contains("transfer-encoding: chunked") {
            reader.read_to_end(&mut body).unwrap();
        }
        while let Some(line) = (&mut reader).lines().map(Result::unwrap).find(|line| !line.is_empty()) {
            (&mut reader).take(u64::from_str_radix(&line, 16).unwrap()).read_to_end(&mut body).unwrap();
        }
        body
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send("POST", path, &body.to_string())
    }

    /// Starts a batch, and gives its id.
    #[track_caller]
    pub fn submit(&self, batch: Value) -> String {
        self.post("/api/v1/runs", batch).expect(202)["runId"].as_str().unwrap().to_owned()
    }

    pub fn counts(&self, run: &str) -> Value {
        self.get(&format!("/api/v1/runs/{run}")).expect(200)["counts"].take()
    }

    /// Waits for a batch to end, and gives one field of each of its records.
    #[track_caller]
    pub fn ended(&self, run: &str, field: &str) -> Value {
        until("the run to end", || {
            let counts = self.counts(run);
            counts["queued"] == 0 && counts["running"] == 0
        });
        let records = self.get(&format!("/api/v1/runs/{run}/results?format=json")).expect(200);
        records.as_array().unwrap().iter().map(|record| record[field].clone()).collect()
    }

    /// Calls a service, and gives the job once it has ended.
    #[track_caller]
    pub fn call(&self, service: &str, input: Value) -> Value {
        let queued = self.post(&format!("/api/v1/services/{service}/execute"), json!({ "input": input })).expect(202);
        self.get(&format!("/api/v1/jobs/{}/wait", queued["jobId"].as_str().unwrap())).expect(200)["job"].take()
    }
}

impl Case {
    pub const KEY: &str = "the-main-key-of-a-test";

    /// Starts `tabwarden serve`, and gives a caller that has its main key.
    pub fn serve(&self, arguments: &[&str]) -> (Running, Client) {
        let mut command = self.command(&[&["serve", "--listen", "127.0.0.1:0"], arguments].concat());
        let server = Running::spawn(command.env("TABWARDEN_API_KEY", Self::KEY));
        until("the server's address", || server.stdout().ends_with('\n') || server.stderr().contains("error"));
        assert!(server.stdout().starts_with("http://"), "{}", server.stderr());
        let client = Client::new(server.stdout().trim()).with("x-api-key", Self::KEY);
        (server, client)
    }
}
