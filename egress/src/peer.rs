//! Who is at the other end of a connection on loopback. Chromium offers a SOCKS proxy no credentials, so this is how a
//! guard tells its own browser from another user's program.

use std::{io, net::SocketAddr};

/// Whether a process of this user holds the socket at `peer`, which is connected to `local`.
#[cfg(target_os = "linux")]
pub(crate) fn is_own_user(peer: SocketAddr, local: SocketAddr) -> io::Result<bool> {
    let (SocketAddr::V4(peer), SocketAddr::V4(local)) = (peer, local) else { return Ok(false) };
    // The table takes milliseconds to read, but some containers have nothing else.
    let owner = linux::ask_kernel(peer, local).or_else(|_| linux::read_table(peer, local))?;
    Ok(owner == Some(rustix::process::geteuid().as_raw()))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_own_user(_: SocketAddr, _: SocketAddr) -> io::Result<bool> {
    Ok(true)
}

/// Both give the owner only while the connection is established: a socket that has been closed is shown as root's.
#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, io, net::SocketAddrV4};

    use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with};

    const ESTABLISHED: u8 = 1;
    const SOCK_DIAG_BY_FAMILY: u16 = 20;

    /// See sock_diag(7).
    pub fn ask_kernel(peer: SocketAddrV4, local: SocketAddrV4) -> io::Result<Option<u32>> {
        const REQUEST_BYTES: u32 = 72;
        const HEADER_BYTES: usize = 16;
        const NLM_F_REQUEST: u16 = 1;
        const INET_AND_TCP: [u8; 4] = [2, 6, 0, 0];
        const ANY: [u8; 4] = [0xff; 4];

        let request: [&[u8]; 15] = [
            &REQUEST_BYTES.to_ne_bytes(),
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &[0; 8],
            &INET_AND_TCP,
            &ANY,
            &peer.port().to_be_bytes(),
            &local.port().to_be_bytes(),
            &peer.ip().octets(),
            &[0; 12],
            &local.ip().octets(),
            &[0; 12],
            &[0; 4],
            &ANY,
            &ANY,
        ];
        let socket =
            socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))?;
        send(&socket, &request.concat(), SendFlags::empty())?;
        let mut reply = [0; 512];
        recv(&socket, &mut reply, RecvFlags::DONTWAIT)?;
        if reply[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (state, user) = (reply[HEADER_BYTES + 1], reply[HEADER_BYTES + 64..].first_chunk());
        Ok(user.filter(|_| state == ESTABLISHED).map(|user| u32::from_ne_bytes(*user)))
    }

    pub fn read_table(peer: SocketAddrV4, local: SocketAddrV4) -> io::Result<Option<u32>> {
        let spelled = |at: SocketAddrV4| format!("{:08X}:{:04X}", u32::from_ne_bytes(at.ip().octets()), at.port());
        let wanted = format!("{} {} {ESTABLISHED:02X}", spelled(peer), spelled(local));
        let table = fs::read_to_string("/proc/net/tcp")?;
        Ok(table.lines().find(|row| row.contains(&wanted)).and_then(|row| row.split_whitespace().nth(7)?.parse().ok()))
    }

    #[cfg(test)]
    mod tests {
        use std::net::{SocketAddr, TcpListener, TcpStream};

        use super::*;

        #[test]
        fn a_connection_has_an_owner_until_it_is_closed() {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let (_accepted, _) = listener.accept().unwrap();
            let ends = (client.local_addr().unwrap(), client.peer_addr().unwrap());
            let (SocketAddr::V4(peer), SocketAddr::V4(local)) = ends else { unreachable!() };
            let owners = || [ask_kernel(peer, local).unwrap(), read_table(peer, local).unwrap()];
            assert_eq!(owners(), [Some(rustix::process::geteuid().as_raw()); 2]);
            drop(client);
            assert_eq!(owners(), [None; 2]);
        }
    }
}
