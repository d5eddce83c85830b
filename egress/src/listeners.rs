//! tabwarden's own listeners. Another session's guard would lend its policy, and the API its authority.

use std::{
    net::{SocketAddr, UdpSocket},
    sync::{Arc, Mutex},
};

use crate::lock;

#[derive(Clone, Default)]
pub(crate) struct Listeners(Arc<Mutex<Vec<SocketAddr>>>);

#[must_use = "the listener is denied only while this lives"]
pub struct Reservation {
    listeners: Listeners,
    address: SocketAddr,
}

impl Listeners {
    pub fn reserve(&self, address: SocketAddr) -> Reservation {
        lock(&self.0).push(address);
        Reservation { listeners: self.clone(), address }
    }

    pub fn would_answer(&self, target: SocketAddr) -> bool {
        let dialled = target.ip().to_canonical();
        // Only an address of this machine can be bound.
        let is_local = || UdpSocket::bind((dialled, 0)).is_ok();
        lock(&self.0).iter().filter(|listener| listener.port() == target.port()).any(|listener| {
            let bound = listener.ip().to_canonical();
            // Dialling the unspecified address reaches loopback.
            bound == dialled || dialled.is_unspecified() || bound.is_unspecified() && is_local()
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut listeners = lock(&self.listeners.0);
        if let Some(at) = listeners.iter().position(|address| *address == self.address) {
            listeners.swap_remove(at);
        }
    }
}
