//! An execution's sessions: its own, and those of the further contexts that it opens.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use actix::{Addr, Handler, Message};
use tabwarden_protocol::{
    Code, Cookie, Fault,
    syscall::{ContextCookies, ContextOpen},
};

use super::execution::Execution;
use crate::{
    cookies::is_sent_to,
    session::{ExchangeCookies, Join, Leave, Sender, Session, Sibling, session_failed},
};

pub struct Contexts {
    execution: Rc<Execution>,
    pub own: Addr<Session>,
    further: RefCell<HashMap<u32, (Addr<Session>, Sender)>>,
}

impl Contexts {
    pub fn join(execution: Rc<Execution>, own: Addr<Session>) -> Self {
        let Execution { holder, abort, log, .. } = &*execution;
        own.do_send(Join { holder: holder.clone(), abort: abort.clone(), log: log.clone() });
        Self { execution, own, further: RefCell::default() }
    }

    /// `None` is the execution's own context.
    pub fn session(&self, context: Option<u32>) -> Result<Addr<Session>, Fault> {
        let Some(context) = context else { return Ok(self.own.clone()) };
        self.further
            .borrow()
            .get(&context)
            .map(|(session, _)| session.clone())
            .ok_or_else(|| Fault::new(Code::NEED_PAGE, "the context has been closed"))
    }

    pub fn sender_of(&self, context: u32) -> Option<Sender> {
        self.further.borrow().get(&context).map(|(_, sender)| sender.clone())
    }

    pub async fn ask<M>(&self, context: Option<u32>, message: M) -> Result<M::Result, Fault>
    where
        M: Message<Result: Send> + Send + 'static,
        Session: Handler<M>,
    {
        let answer = self.session(context)?.send(message).await;
        // The script may have closed the context meanwhile.
        answer.map_err(|_| self.session(context).err().unwrap_or_else(|| self.execution.fail(session_failed())))
    }

    pub async fn open(&self, asked: ContextOpen) -> Result<u32, Fault> {
        let sibling = Sibling { who: self.execution.holder.id, attempt: self.execution.attempt.clone(), asked };
        let (number, session, sender) = self.ask(None, sibling).await??;
        self.further.borrow_mut().insert(number, (session, sender));
        Ok(number)
    }

    pub fn close(&self, context: u32) {
        if let Some((session, _)) = self.further.borrow_mut().remove(&context) {
            session.do_send(Leave(self.execution.holder.id));
        }
    }

    pub async fn cookies(&self, call: ContextCookies) -> Result<Vec<Cookie>, Fault> {
        let exchange = ExchangeCookies { clear: call.clear == Some(true), set: call.set.unwrap_or_default() };
        let mut cookies = self.ask(call.context_id, exchange).await??;
        if let Some(urls) = call.urls {
            let urls: Vec<_> = urls.iter().filter_map(|url| url.parse().ok()).collect();
            cookies.retain(|cookie| urls.iter().any(|url| is_sent_to(cookie, url)));
        }
        Ok(cookies)
    }
}
