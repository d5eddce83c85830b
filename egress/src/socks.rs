//! The server's side of SOCKS5 (RFC 1928), as far as Chromium uses it: no authentication, and CONNECT alone.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
};

use tabwarden_config::Endpoint;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpStream,
};

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;
const LONGEST_REQUEST: usize = 262;

#[derive(Clone, Copy)]
pub(crate) enum Reply {
    Connected = 0,
    NotAllowed = 2,
    Unreachable = 4,
}

/// Answers the greeting and reads the request. An error means that the connection is to be dropped.
pub(crate) async fn accept(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<Endpoint> {
    // Chromium sends nothing more until it has its reply, so the buffer takes nothing of the tunnel's.
    let client = &mut BufReader::with_capacity(LONGEST_REQUEST, client);
    let malformed = || io::Error::from(io::ErrorKind::InvalidData);
    let [VERSION, method_count] = read_array(client).await? else { return Err(malformed()) };
    if !read_vec(client, method_count).await?.contains(&NO_AUTHENTICATION) {
        return Err(malformed());
    }
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
    let [VERSION, CONNECT, _, address_type] = read_array(client).await? else { return Err(malformed()) };
    let host = match address_type {
        IPV4 => Ipv4Addr::from(read_array::<4>(client).await?).to_string(),
        IPV6 => Ipv6Addr::from(read_array::<16>(client).await?).to_string(),
        NAME => {
            let length = client.read_u8().await?;
            String::from_utf8(read_vec(client, length).await?).map_err(|_| malformed())?
        }
        _ => return Err(malformed()),
    };
    Endpoint::parse(&host, client.read_u16().await?).ok_or_else(malformed)
}

pub(crate) async fn reply(client: &mut TcpStream, reply: Reply) -> io::Result<()> {
    client.write_all(&[VERSION, reply as u8, 0, IPV4, 0, 0, 0, 0, 0, 0]).await
}

async fn read_array<const N: usize>(client: &mut (impl AsyncRead + Unpin)) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn read_vec(client: &mut (impl AsyncRead + Unpin), length: u8) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    fn accepted(bytes: &[u8]) -> io::Result<Endpoint> {
        accept(&mut tokio::io::join(bytes, Vec::new())).now_or_never().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_request_counts_only_when_it_is_whole_and_a_connect(
            host in "[a-z]{1,20}\\.test",
            damage in vec((any::<Index>(), any::<u8>()), 1..4),
            cut: Index,
        ) {
            let mut bytes = [&[5, 1, 0, 5, CONNECT, 0, NAME, host.len() as u8], host.as_bytes(), &[1, 187]].concat();
            prop_assert_eq!(accepted(&bytes).ok(), Endpoint::parse(&host, 443));
            prop_assert!(accepted(&bytes[..cut.index(bytes.len())]).is_err());
            for (at, byte) in damage {
                *at.get_mut(&mut bytes) = byte;
            }
            prop_assert!(accepted(&bytes).is_err() || bytes[3 + usize::from(bytes[1])] == CONNECT);
        }
    }
}
