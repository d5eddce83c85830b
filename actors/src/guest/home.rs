//! The tab that a kept session gives each of its scripts as the default one.

use futures_util::future::join_all;
use tabwarden_protocol::{Code, Fault, FirstPage};

use super::Assignment;
use crate::session::{Home, ListTabs, Tab, session_failed};

pub async fn find(Assignment { id, attempt, session, .. }: &Assignment) -> Result<Option<Tab>, Fault> {
    if attempt.plan.session.is_none() {
        return Ok(None);
    }
    let home = session.send(Home).await.map_err(|_| session_failed())?;
    if home.is_some() || attempt.plan.first_page != FirstPage::Front {
        return Ok(home);
    }
    let (mut tabs, _) = session.send(ListTabs(*id)).await.map_err(|_| session_failed())??;
    tabs.retain(|tab| tab.page.url().starts_with("http"));
    let attention = join_all(tabs.iter().map(|tab| tab.page.attention())).await;
    let front = tabs.into_iter().zip(attention).max_by_key(|(_, attention)| *attention);
    let no_page = || Fault::new(Code::NEED_PAGE, "the browser shows no web page; open one there, or give --url");
    front.map(|(tab, _)| Some(tab)).ok_or_else(no_page)
}
