//! Takes a request to a page that needs a session, and its outcome to a reply.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::Method;
use serac_api::{Base, Handle, Reply, Request, Route};
use serac_core::{Acted, PrincipalWithCredentials, Services};
use serac_model::{ErrorKind, Result};

use super::{Link, PageRequest, Session, Site};
use crate::pages::new_secret;
use crate::parts::{Html, Notice, Outage, Page};

type Handler<T> = for<'a> fn(&'a PageRequest<'a>) -> BoxFuture<'a, Result<T>>;

/// A page that needs a session: its path, what shows it, and what handles its forms.
#[derive(Clone, Copy)]
pub struct PageRoute {
    path: &'static str,
    show: Handler<Page>,
    act: Option<Handler<FormResult>>,
}

/// What follows a form that has done its work.
pub enum FormResult {
    Go(Link, Done),
    /// The same page, with something that cannot be looked up again. It is stored for repeats.
    Report(Html),
    Secret(Box<PrincipalWithCredentials>),
}

/// What the next page says. Only its name travels in the URL, so a link cannot forge words.
#[derive(Debug, Clone, Copy)]
pub enum Done {
    Created,
    Deleted,
    Granted,
    Revoked,
    Restored,
}

impl Done {
    const ALL: [Self; 5] =
        [Self::Created, Self::Deleted, Self::Granted, Self::Revoked, Self::Restored];

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn words(self) -> &'static str {
        match self {
            Self::Created => "Created.",
            Self::Deleted => "Deleted.",
            Self::Granted => "Granted.",
            Self::Revoked => {
                "Revoked. Storage credentials that were handed out last until they expire."
            }
            Self::Restored => "Restored, with its history and its grants.",
        }
    }
}

impl From<PrincipalWithCredentials> for FormResult {
    fn from(issued: PrincipalWithCredentials) -> Self {
        Self::Secret(Box::new(issued))
    }
}

impl From<FormResult> for Acted {
    fn from(outcome: FormResult) -> Self {
        match outcome {
            FormResult::Go(link, done) => {
                Self::Redirect(link.with("done", done.name()).to_string())
            }
            FormResult::Report(html) => Self::Report(html.to_string()),
            FormResult::Secret(issued) => {
                Self::Secret { principal: issued.principal.name, credentials: issued.credentials }
            }
        }
    }
}

impl PageRoute {
    pub fn new(path: &'static str, show: Handler<Page>) -> Self {
        Self { path, show, act: None }
    }

    pub fn with_forms(self, act: Handler<FormResult>) -> Self {
        Self { act: Some(act), ..self }
    }

    pub fn routes(self) -> impl Iterator<Item = Route> {
        let methods = [Some(Method::GET), self.act.map(|_| Method::POST)];
        methods.into_iter().flatten().map(move |method| {
            let mut route = Base::Root.open(method, self.path, self);
            route.operation = self.path;
            route
        })
    }

    async fn serve(self, site: Site<'_>) -> Result<Reply> {
        let here = self.link(site.request);
        let sign_in = Link::to("sign-in").with("next", &here);
        let Some(session) = Session::of(&site) else { return Ok(site.redirect(sign_in)) };
        match self.answer(&site, &session, here).await {
            Err(error) if error.kind == ErrorKind::NotAuthenticated => {
                let sign_in = sign_in.with("realm", &session.realm).with("ended", true);
                Ok(Session::end(&site, site.redirect(sign_in)))
            }
            Err(error) if error.kind == ErrorKind::NoSuchRealm => {
                Ok(Session::end(&site, site.redirect(sign_in)))
            }
            Err(error) => Outage::reply(&site, error),
            reply => reply,
        }
    }

    async fn answer(self, site: &Site<'_>, session: &Session, here: Link) -> Result<Reply> {
        let mut request = PageRequest::new(site, session, session.caller(site).await?, here);
        let caller_info = request.caller.caller_info(site.request.query("catalog")).await;
        let Some(act) = self.act.filter(|_| site.request.method() == Method::POST) else {
            request.caller_info = caller_info?;
            let done = Done::ALL.into_iter().find(|it| request.query("done") == it.name());
            return self.page(&request, done.map(|done| Notice::Done(done.words()))).await;
        };
        let acted = match (caller_info, request.take_form(session)) {
            // The form's first sending may be what ended the token, by replacing its secret.
            (Err(error), Ok(form)) if error.kind == ErrorKind::NotAuthenticated => {
                Ok(request.caller.own_new_secret(&form).await?.ok_or(error)?)
            }
            (caller_info, form) => {
                request.caller_info = caller_info?;
                let acting = async { act(&request).await.map(Acted::from) };
                async { request.caller.once(&form?, acting).await }.await
            }
        };
        match acted {
            Ok(Acted::Redirect(page)) => Ok(site.redirect(page)),
            Ok(Acted::Report(report)) => {
                request.report = Some(Html::recorded(report));
                self.page(&request, None).await
            }
            Ok(Acted::Secret { principal, credentials }) => {
                new_secret::show(&request, &principal, credentials)?.reply(&request, None)
            }
            Err(error) => self.page(&request, Some(Notice::Failed(error))).await,
        }
    }

    async fn page(self, request: &PageRequest<'_>, notice: Option<Notice>) -> Result<Reply> {
        (self.show)(request).await.unwrap_or_else(Page::failed).reply(request, notice)
    }

    /// The page that was asked for, without the notice of how the browser got there.
    fn link(self, request: &Request) -> Link {
        let page = self.path.strip_prefix("/console/").filter(|page| !page.starts_with('{'));
        let query = request.queries().map(|(name, value)| (name.to_owned(), value.to_owned()));
        Link { page: page.unwrap_or(super::HOME), query: query.collect() }.without("done")
    }
}

impl<'a> Handle<'a, Arc<Services>> for PageRoute {
    fn handle(
        &self,
        serac: &'a Arc<Services>,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<Reply>> {
        Box::pin(self.serve(Site::new(serac, request)))
    }
}
